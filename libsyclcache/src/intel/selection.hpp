#pragma once

#include "intel/device_image.hpp"

#include <array>
#include <span>

// Decides whether an image can run on a device, and ranks the images that can.
namespace syclcache {

/// The facts about a device that decide which images it can run.
struct DeviceCapabilities {
  /// The device's name in messages.
  std::string name;
  bool is_cpu = false;
  bool is_gpu = false;
  /// An Intel GPU's IP version and PCI id, as target_of_device() takes them. Other devices have 0.
  std::uint32_t ip_version = 0;
  std::uint32_t pci_id = 0;
  /// Whether the driver is Intel's CPU runtime, which loads spir64_x86_64 images.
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
  /// The size of its memory in bytes. Only OpenCL devices have it.
  std::uint64_t memory_size = 0;
  /// The limits in the driver's order: x, y, z.
  std::array<std::uint64_t, 3> max_work_item_sizes{};
};

inline bool is_intel_gpu(const DeviceCapabilities& device) {
  return device.is_gpu && (device.ip_version != 0 || device.pci_id != 0);
}

/// Says how well an image suits a device.
struct Suitability {
  /// A lower rank is better. The order is: the exact architecture, a compatible one, a native image
  /// that names none, SPIR-V, source.
  int rank = 0;
  /// The reason why the image cannot be used, or empty if it can.
  std::string objection;
  /// A requirement that the device cannot be asked about, or empty. An image with one ranks after
  /// all that are known to fit.
  std::string caveat;
};

/// Compares the image with the device. The driver may still refuse a native image that passes.
Suitability suitability_of(const DeviceImage& image, const DeviceCapabilities& device);

} // namespace syclcache
