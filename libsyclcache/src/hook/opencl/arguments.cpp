#include "hook/opencl/arguments.hpp"

#include "backend/opencl/device.hpp"
#include "cache/salt.hpp"
#include "hook/opencl/layer.hpp"

namespace syclcache::opencl::layer {

std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data) {
  if ((count == 0) != (list == nullptr) || (callback == nullptr && user_data != nullptr)) {
    return std::nullopt;
  }
  const Devices all = devices_of_context(next, context);
  Devices named;
  for (cl_device_id device : count > 0 ? std::span(list, count) : std::span(all)) {
    // PoCL lists a sub-device's parent in the context, and builds for that.
    while (device != nullptr && !contains(all, device)) {
      device = parent_of(next, device);
    }
    if (device == nullptr) {
      return std::nullopt;
    }
    named.push_back(device);
  }
  Devices devices;
  for (cl_device_id device : all) {
    if (contains(named, device) && !contains(devices, device)) {
      devices.push_back(device);
    }
  }
  return devices.empty() ? std::nullopt : std::optional(devices);
}

cl_int Call::pass_on(cl_program program, cl_uint count, const cl_device_id* devices,
                     Callback callback, void* user_data) const {
  return operation == Operation::Build
             ? next.clBuildProgram(program, count, devices, options, callback, user_data)
             : next.clCompileProgram(program, count, devices, options, header_count, headers,
                                     header_names, callback, user_data);
}

cl_int Call::pass_on(cl_program program, const Devices& devices, std::string_view salt) const {
  const std::string salted = with_salt(options != nullptr ? options : "", salt);
  Call call = *this;
  if (operation == Operation::Build && !salt.empty()) {
    call.options = salted.c_str();
  }
  return call.pass_on(program, static_cast<cl_uint>(devices.size()), devices.data());
}

std::optional<std::vector<Header>> Call::embedded_headers() const {
  if ((header_count == 0) != (headers == nullptr) ||
      (header_count == 0) != (header_names == nullptr)) {
    return std::nullopt;
  }
  std::vector<Header> embedded;
  for (cl_uint index = 0; index < header_count; ++index) {
    const ProgramPointer header = Registry::find(headers[index]);
    if (!header || !header->image || header->image->format() != ImageFormat::Source ||
        header_names[index] == nullptr) {
      return std::nullopt;
    }
    embedded.push_back({header_names[index], *header->image});
  }
  return embedded;
}

} // namespace syclcache::opencl::layer
