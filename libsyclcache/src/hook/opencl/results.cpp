#include "hook/opencl/results.hpp"

#include "backend/opencl/device.hpp"
#include "hook/opencl/layer.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {

const DevicePart* CallResult::part_for(cl_device_id device) const {
  for (; device != nullptr && !parts.empty(); device = parent_of(next, device)) {
    if (const auto part = std::ranges::find(parts, device, &DevicePart::device);
        part != parts.end()) {
      return &*part;
    }
  }
  return nullptr;
}

std::string_view CallResult::answers() const {
  return parts.empty() ? std::string_view() : parts.back().answers;
}

Results::Results(const Results* earlier, CallResult latest, cl_context context)
    : calls_{std::make_shared<const CallResult>(std::move(latest))}, main_(calls_.front().get()) {
  if (earlier == nullptr) {
    return;
  }
  Devices named = main_->devices;
  for (const auto& call : earlier->calls_) {
    if (!std::ranges::all_of(call->devices, [&](auto device) { return contains(named, device); })) {
      calls_.push_back(call);
      named.insert(named.end(), call->devices.begin(), call->devices.end());
    }
  }
  // The first device is preferred, since Intel's GPU driver lists only the kernels of that one.
  for (cl_device_id device : devices_of_context(next, context)) {
    if (const CallResult* call = of(device); call != nullptr && call->is_executable()) {
      main_ = call;
      break;
    }
  }
}

const CallResult* Results::of(cl_device_id device) const {
  // Some drivers take a sub-device for the device that it is a part of.
  for (; device != nullptr; device = parent_of(next, device)) {
    for (const auto& call : calls_) {
      if (contains(call->devices, device)) {
        return call.get();
      }
    }
  }
  return nullptr;
}

Buffer Results::binary_for(cl_device_id device) const {
  const CallResult* call = of(device);
  if (call == nullptr || call->type == CL_PROGRAM_BINARY_TYPE_NONE) {
    return {};
  }
  // PoCL gives back no binary that it has not built, such as a library's.
  const DevicePart* part = call->part_for(device);
  return part != nullptr && !part->binary.empty()
             ? Buffer(part->binary.view())
             : read_binary(next, call->code, device, call->devices);
}

} // namespace syclcache::opencl::layer
