#pragma once

#include "intel/device_image.hpp"

#include <array>
#include <span>

namespace syclcache {

/// What the choice of an image needs to know of a device.
struct DeviceCapabilities {
  /// For messages.
  std::string name;
  bool is_cpu = false;
  bool is_gpu = false;
  /// For an Intel GPU, as for target_of_device(); otherwise 0.
  std::uint32_t ip_version = 0;
  std::uint32_t pci_id = 0;
  /// Whether it is Intel's CPU runtime, which loads spir64_x86_64 images.
  bool is_intel_cpu_runtime = false;
  bool builds_source = false;
  bool builds_spirv = false;

  bool has_fp16 = false;
  bool has_fp64 = false;
  bool has_atomic64 = false;
  bool has_images = false;
  bool has_matrix_units = false;
  bool has_native_bfloat16 = false;
  std::vector<std::uint32_t> sub_group_sizes;
  std::uint64_t max_work_group_size = 0;
  /// In the driver's order: x, y, z.
  std::array<std::uint64_t, 3> max_work_item_sizes{};
};

inline bool is_intel_gpu(const DeviceCapabilities& device) {
  return device.is_gpu && (device.ip_version != 0 || device.pci_id != 0);
}

/// How well an image suits a device.
struct Suitability {
  /// Lower is better: the exact architecture, a compatible one, a native image that names none,
  /// SPIR-V, source.
  int rank = 0;
  /// If not empty, why it cannot be used at all.
  std::string objection;
  /// If not empty, what it needs that the device cannot be asked about. Such an image ranks after
  /// all that are known to fit.
  std::string caveat;
};

/// A native image that passes may still be refused by the driver.
Suitability judge(const DeviceImage& image, const DeviceCapabilities& device);

} // namespace syclcache
