#include "backend/opencl/device.hpp"

#include "backend/driver_profile.hpp"
#include "os/fork.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>

#include <CL/cl_ext.h>

namespace syclcache::opencl {
namespace {

constexpr cl_uint intel_vendor_id = 0x8086;

/// Every object of an installable driver starts with a pointer to the driver's own functions. The
/// layer may wrap some of them, but never this one.
const void* driver_code(cl_device_id device) {
  const Dispatch* functions = *reinterpret_cast<const Dispatch* const*>(device);
  return reinterpret_cast<const void*>(functions->clGetDeviceInfo);
}

DeviceProfile examine(const Dispatch& cl, cl_device_id device) {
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
    throw std::runtime_error(unidentified_device_reason);
  }
  const std::string platform_name = query_text(cl.clGetPlatformInfo, *platform, CL_PLATFORM_NAME);
  const DriverQuirks& quirks =
      opencl_quirks(platform_name, identity.vendor, (*type & CL_DEVICE_TYPE_GPU) != 0);
  if (!quirks.why_uncacheable.empty()) {
    return {.identity = identity,
            .why_uncacheable = std::string(quirks.why_uncacheable),
            .quirks = &quirks};
  }

  if (quirks.reports_intel_gpu_ids && number(CL_DEVICE_VENDOR_ID) == intel_vendor_id) {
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
  DeviceProfile profile = complete_profile(std::move(identity), quirks, driver_code(device),
                                           !text(CL_DEVICE_IL_VERSION).empty());
  if (offered.find("cl_khr_device_uuid") != std::string::npos) {
    using Uuid = std::array<char, CL_UUID_SIZE_KHR>;
    profile.unit =
        bytes_of(query<Uuid>(cl.clGetDeviceInfo, device, CL_DEVICE_UUID_KHR).value_or(Uuid()));
  }
  return profile;
}

} // namespace

cl_device_id parent_of(const Dispatch& cl, cl_device_id device) {
  return query<cl_device_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE).value_or(nullptr);
}

const DeviceProfile& profile_of(const Dispatch& cl, cl_device_id device) {
  // A sub-device can be released and its address used again. A root device cannot.
  while (cl_device_id parent = parent_of(cl, device)) {
    device = parent;
  }
  static constinit os::Memo<cl_device_id, DeviceProfile> known;
  return known.get(device, [&] { return examine(cl, device); });
}

const DeviceProfile* find_profile(const Dispatch& cl, cl_device_id device) try {
  return &profile_of(cl, device);
} catch (const std::runtime_error&) {
  return nullptr;
}

const DriverQuirks& quirks_of(const Dispatch& cl, cl_device_id device) {
  const DeviceProfile* profile = find_profile(cl, device);
  return profile != nullptr ? *profile->quirks : unknown_driver_quirks;
}

GpuDriver gpu_driver_of(const Dispatch& cl, cl_device_id device) {
  const auto number = [&](cl_device_info name) {
    return query<cl_uint>(cl.clGetDeviceInfo, device, name).value_or(0);
  };
  const auto type = query<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE).value_or(0);
  DeviceIdentity identity;
  if ((type & CL_DEVICE_TYPE_GPU) != 0 && number(CL_DEVICE_VENDOR_ID) == intel_vendor_id) {
    identity.driver_version = query_text(cl.clGetDeviceInfo, device, CL_DRIVER_VERSION);
    describe_intel_gpu(identity, number(CL_DEVICE_IP_VERSION_INTEL), number(CL_DEVICE_ID_INTEL));
  }
  return syclcache::gpu_driver_of(identity);
}

DeviceCapabilities capabilities_of(const Dispatch& cl, cl_device_id device) {
  const auto text = [&](cl_device_info name) {
    return query_text(cl.clGetDeviceInfo, device, name);
  };
  const auto number = [&](cl_device_info name) {
    return query<cl_uint>(cl.clGetDeviceInfo, device, name).value_or(0);
  };
  const auto sizes = [&](cl_device_info name) {
    return query_list<std::size_t>(cl.clGetDeviceInfo, device, name);
  };
  const std::vector<std::string> extensions = split(text(CL_DEVICE_EXTENSIONS), " ");
  const auto has = [&](std::string_view name) {
    return std::find(extensions.begin(), extensions.end(), name) != extensions.end();
  };
  const auto type = query<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE).value_or(0);
  const DriverQuirks& quirks = *profile_of(cl, device).quirks;
  const bool compiles = number(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;

  DeviceCapabilities result{
      .name = std::string(trim(text(CL_DEVICE_NAME))),
      .is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0,
      .is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0,
      .is_intel_cpu_runtime = quirks.loads_x86_64_images,
      .builds_source = compiles,
      .builds_spirv = compiles && text(CL_DEVICE_IL_VERSION).find("SPIR-V") != std::string::npos,
      .has_fp16 = has("cl_khr_fp16"),
      .has_fp64 = has("cl_khr_fp64"),
      .has_atomic64 = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
      .has_images = number(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE,
      .has_matrix_units = has("cl_intel_subgroup_matrix_multiply_accumulate"),
      .has_native_bfloat16 = has("cl_intel_bfloat16_conversions"),
      .max_work_group_size =
          query<std::size_t>(cl.clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE)
              .value_or(0)};
  result.memory_size =
      query<cl_ulong>(cl.clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0);
  if (quirks.reports_intel_gpu_ids) {
    result.ip_version = number(CL_DEVICE_IP_VERSION_INTEL);
    result.pci_id = number(CL_DEVICE_ID_INTEL);
  }
  if (has("cl_intel_required_subgroup_size")) {
    for (const std::size_t size : sizes(CL_DEVICE_SUB_GROUP_SIZES_INTEL)) {
      result.sub_group_sizes.push_back(static_cast<std::uint32_t>(size));
    }
  }
  std::vector<std::size_t> limits = sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  limits.resize(result.max_work_item_sizes.size(), 1);
  std::copy(limits.begin(), limits.end(), result.max_work_item_sizes.begin());
  return result;
}

} // namespace syclcache::opencl
