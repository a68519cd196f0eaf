#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <syclcache/image.hpp>

// Reads and writes the property sets that DPC++ attaches to an image, and extracts what they
// require of a device. The property types are those of the public interface.
namespace syclcache {

using PropertySets = std::vector<property_set>;

/// Parses the text of a .prop file. Throws a FormatError that names the line.
PropertySets read_property_text(std::string_view text);

/// Returns the text of a .prop file. Throws FormatError for a name that the format cannot hold.
std::string write_property_text(const PropertySets& sets);

/// Returns the property of this name in the named set, or null.
const property* find_property(const PropertySets& sets, std::string_view set,
                              std::string_view name);

/// Throws FormatError if the property claims more unused bits than its value can have.
void check_unused_bits(const property& entry);

/// Returns the value as numbers of `width` bytes each, where `width` is at most 8. A property that
/// is a number gives a list of one. Throws FormatError.
std::vector<std::uint64_t> numbers_in(const property& entry, std::size_t width);

/// Throws a FormatError in which `reason` follows the property's name.
[[noreturn]] void reject_property(const property& entry, std::string_view reason);

/// Says whether an image is one of the two that DPC++ ships to export the same bfloat16
/// conversions.
enum class Bfloat16Library { No, Fallback, Native };

/// The demands that an image's properties make of a device.
struct Requirements {
  /// The target as the image spells it, or empty if it names none.
  std::string compile_target;
  /// DPC++'s numbers for sycl::aspect, sorted.
  std::vector<std::uint32_t> aspects;
  std::optional<std::uint32_t> sub_group_size;
  /// The required size, in the driver's order: x, y, z.
  std::optional<std::array<std::uint64_t, 3>> work_group_size;
  bool is_esimd = false;
  bool uses_joint_matrix = false;
  Bfloat16Library bfloat16_library = Bfloat16Library::No;
};

/// Extracts the requirements from an image's properties. Throws FormatError for a malformed one.
Requirements read_requirements(const PropertySets& sets);

} // namespace syclcache
