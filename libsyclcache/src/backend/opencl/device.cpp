#include "backend/opencl/device.hpp"

#include "backend/driver_profile.hpp"
#include "os/machine.hpp"
#include "os/memo.hpp"
#include "os/text.hpp"

#include <CL/cl_ext.h>

namespace syclcache::opencl {
namespace {

constexpr cl_uint intel_vendor_id = 0x8086;

DriverFamily family_of(const std::string& platform, cl_device_type type) {
  if (platform.starts_with("Portable Computing Language")) {
    return DriverFamily::Pocl;
  }
  if (platform.starts_with("Intel(R) OpenCL")) {
    return (type & CL_DEVICE_TYPE_GPU) != 0 ? DriverFamily::IntelGpu : DriverFamily::IntelCpu;
  }
  return DriverFamily::Other;
}

/// Every object of an installable driver starts with a pointer to the driver's own functions.
const void* driver_code(cl_device_id device) {
  const Dispatch* functions = *reinterpret_cast<const Dispatch* const*>(device);
  return reinterpret_cast<const void*>(functions->clBuildProgram);
}

DeviceFacts examine(const Dispatch& cl, cl_device_id device) {
  const auto text = [&](cl_device_info name) {
    return std::string(trim(query_text(cl.clGetDeviceInfo, device, name)));
  };
  const auto number = [&](cl_device_info name) {
    return query<cl_uint>(cl.clGetDeviceInfo, device, name).value_or(0);
  };
  const auto platform = query<cl_platform_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto type = query<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE);
  DeviceIdentity identity{.api = Api::OpenCl,
                          .vendor = text(CL_DEVICE_VENDOR),
                          .name = text(CL_DEVICE_NAME),
                          .architecture = text(CL_DEVICE_VERSION),
                          .driver_version = text(CL_DRIVER_VERSION)};
  if (!platform || !type || identity.name.empty() || identity.driver_version.empty()) {
    throw std::runtime_error("the driver does not say what the device is");
  }
  const std::string platform_name = query_text(cl.clGetPlatformInfo, *platform, CL_PLATFORM_NAME);
  const DriverFamily family = family_of(platform_name, *type);
  // Mesa reads headers and built-in functions from paths that are fixed when it is built, and each
  // of its back ends has variables of its own. Its own cache knows them.
  if (platform_name == "rusticl" || platform_name == "Clover") {
    return {family, {identity, "what decides the code of Mesa's drivers cannot be tracked"}};
  }

  if (family == DriverFamily::IntelGpu && number(CL_DEVICE_VENDOR_ID) == intel_vendor_id) {
    const cl_uint ip_version = number(CL_DEVICE_IP_VERSION_INTEL);
    const cl_uint pci_id = number(CL_DEVICE_ID_INTEL);
    describe_intel_gpu(identity, ip_version, pci_id);
  }
  // The extensions become macros. PoCL's platform version names the LLVM that it was built with.
  const std::string offered =
      concat(text(CL_DEVICE_EXTENSIONS), '\n', text(CL_DEVICE_OPENCL_C_VERSION), '\n',
             query_text(cl.clGetPlatformInfo, *platform, CL_PLATFORM_VERSION));
  identity.features = Digest::of(offered).hex();
  if ((*type & CL_DEVICE_TYPE_CPU) != 0) {
    identity.features += concat(" cpu ", os::cpu_features());
  }
  return {family, complete_profile(std::move(identity), family, driver_code(device),
                                   !text(CL_DEVICE_IL_VERSION).empty())};
}

} // namespace

cl_device_id parent_of(const Dispatch& cl, cl_device_id device) {
  return query<cl_device_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE).value_or(nullptr);
}

const DeviceFacts& facts_of(const Dispatch& cl, cl_device_id device) {
  // A sub-device can be released and its address used again. A root device cannot.
  while (cl_device_id parent = parent_of(cl, device)) {
    device = parent;
  }
  static constinit os::Memo<cl_device_id, DeviceFacts> known;
  return known.get(device, [&] { return examine(cl, device); });
}

} // namespace syclcache::opencl
