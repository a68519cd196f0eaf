#include "backend/opencl/capabilities.hpp"

#include "backend/opencl/device.hpp"
#include "os/text.hpp"

#include <CL/cl_ext.h>

#include <algorithm>

namespace syclcache::opencl {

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
  const DriverFamily family = facts_of(cl, device).family;
  const bool compiles = number(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;

  DeviceCapabilities result{
      .name = std::string(trim(text(CL_DEVICE_NAME))),
      .is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0,
      .is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0,
      .is_intel_cpu_runtime = family == DriverFamily::IntelCpu,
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
  if (family == DriverFamily::IntelGpu) {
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
