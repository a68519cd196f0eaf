#include "precompile/prediction.hpp"

namespace syclcache {
namespace {

/// No Intel GPU allows more, and what one allows depends on its size.
constexpr std::uint64_t largest_work_group = 1024;

DeviceCapabilities capabilities_of_target(const Target& target, Api api) {
  const auto is_since = [&target](std::string_view name) {
    return target.ip_version >= parse_target(name).ip_version;
  };
  const bool has_wide_units = is_pvc(target) || is_since("bmg_g21");
  // DPC++ picks a library by this, so it must be exact.
  const bool converts_bfloat16 = is_since("acm_g10") && !target.name.starts_with("intel_gpu_mtl_");
  return {.name = std::string(target.name),
          .is_gpu = true,
          .ip_version = target.ip_version,
          .builds_source = api == Api::OpenCl,
          .builds_spirv = true,
          .has_fp16 = true,
          .has_fp64 = !is_since("icllp") || is_since("pvc"),
          .has_atomic64 = true,
          .has_images = true,
          .has_matrix_units = converts_bfloat16,
          .has_native_bfloat16 = converts_bfloat16,
          .sub_group_sizes = has_wide_units ? std::vector<std::uint32_t>{16, 32}
                                            : std::vector<std::uint32_t>{8, 16, 32},
          .max_work_group_size = largest_work_group,
          .max_work_item_sizes = {largest_work_group, largest_work_group, largest_work_group}};
}

} // namespace

GpuDriver gpu_driver_of(const Destination& destination) {
  if (destination.find_gpu_driver) {
    return destination.find_gpu_driver();
  }
  return {destination.api, destination.target != nullptr ? destination.target->ip_version : 0};
}

std::vector<Destination> destinations_for(std::span<const Target* const> targets,
                                          std::span<const Api> apis) {
  std::vector<Destination> destinations;
  for (const Target* target : targets) {
    for (const Api api : apis) {
      destinations.push_back(
          {.api = api, .target = target, .device = capabilities_of_target(*target, api)});
    }
  }
  return destinations;
}

} // namespace syclcache
