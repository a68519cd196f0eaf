#include "backend/level_zero/capabilities.hpp"

#include "backend/level_zero/device.hpp"
#include "intel/targets.hpp"

#include <algorithm>

namespace syclcache::level_zero {
namespace {

/// ze_intel_device_module_dp_exp_properties_t, from the headers of Intel's GPU driver.
struct DotProductQuery {
  static constexpr std::uint32_t systolic = 2;

  std::uint32_t stype = 0x30013;
  void* next = nullptr;
  std::uint32_t flags = 0;
};

/// Drivers that are too old for the query know only these GPUs with matrix units.
bool is_early_systolic_gpu(const Hardware& hardware) {
  const Target* target = target_of_device(hardware.ip_version, hardware.pci_id);
  return target != nullptr &&
         (target->name == "intel_gpu_pvc" || target->name.starts_with("intel_gpu_acm_"));
}

template <class Properties>
Properties ask(const Loader& loader, const char* name, ze_device_handle_t device,
               Properties properties) {
  ze_result_t (*function)(ze_device_handle_t, Properties*) = nullptr;
  loader.need(function, name);
  check(function(device, &properties), name);
  return properties;
}

} // namespace

DeviceCapabilities capabilities_of(const Loader& loader, const Functions& ze,
                                   ze_device_handle_t device) {
  const Hardware hardware = hardware_of(ze, device);
  DotProductQuery products;
  const auto general = ask(loader, "zeDeviceGetProperties", device,
                           ze_device_properties_t{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES});
  const auto compute =
      ask(loader, "zeDeviceGetComputeProperties", device,
          ze_device_compute_properties_t{ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES});
  const auto images = ask(loader, "zeDeviceGetImageProperties", device,
                          ze_device_image_properties_t{ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES});
  const auto modules =
      ask(loader, "zeDeviceGetModuleProperties", device,
          ze_device_module_properties_t{ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES,
                                        hardware.is_intel_gpu ? &products : nullptr});
  const bool systolic =
      hardware.is_intel_gpu &&
      ((products.flags & DotProductQuery::systolic) != 0 || is_early_systolic_gpu(hardware));
  const auto sizes = std::min<std::size_t>(compute.numSubGroupSizes, ZE_SUBGROUPSIZE_COUNT);
  return {
      .name = hardware.name,
      .is_cpu = general.type == ZE_DEVICE_TYPE_CPU,
      .is_gpu = general.type == ZE_DEVICE_TYPE_GPU,
      .ip_version = hardware.is_intel_gpu ? hardware.ip_version : 0,
      .pci_id = hardware.is_intel_gpu ? hardware.pci_id : 0,
      .builds_spirv = modules.spirvVersionSupported != 0,
      .has_fp16 = (modules.flags & ZE_DEVICE_MODULE_FLAG_FP16) != 0,
      .has_fp64 = (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0,
      .has_atomic64 = (modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS) != 0,
      .has_images = images.maxImageDims1D != 0,
      .has_matrix_units = systolic,
      // The API has no query for it, and the conversions came with the matrix units.
      .has_native_bfloat16 = systolic,
      .sub_group_sizes = {compute.subGroupSizes, compute.subGroupSizes + sizes},
      .max_work_group_size = compute.maxTotalGroupSize,
      .max_work_item_sizes = {compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ}};
}

} // namespace syclcache::level_zero
