#pragma once

#include "image/properties.hpp"

#include <array>
#include <optional>

namespace syclcache {

/// DPC++ ships two images that export the same bfloat16 conversions.
enum class Bfloat16Library { No, Fallback, Native };

/// What an image's properties ask of a device.
struct Requirements {
  /// As it is written; empty if there is none.
  std::string compile_target;
  /// DPC++'s numbers for sycl::aspect, sorted.
  std::vector<std::uint32_t> aspects;
  std::optional<std::uint32_t> sub_group_size;
  /// In the driver's order: x, y, z.
  std::optional<std::array<std::uint64_t, 3>> work_group_size;
  bool is_esimd = false;
  bool uses_joint_matrix = false;
  Bfloat16Library bfloat16_library = Bfloat16Library::No;
};

/// Throws FormatError.
Requirements read_requirements(const PropertySets& sets);

} // namespace syclcache
