#pragma once

#include <syclcache/image.hpp>

#include <string>
#include <string_view>
#include <vector>

// The property sets that DPC++ attaches to an image. The types are those of the public interface.
namespace syclcache {

using PropertySets = std::vector<property_set>;

/// The text of a .prop file. Throws FormatError, which names the line.
PropertySets read_property_text(std::string_view text);

/// Throws FormatError for a name that the format cannot hold.
std::string write_property_text(const PropertySets& sets);

/// Null if there is none.
const property* find_property(const PropertySets& sets, std::string_view set,
                              std::string_view name);

/// Throws FormatError if the value has no room for its unused bits.
void check_unused_bits(const property& entry);

/// The value as numbers of `width` bytes, at most 8. A number is a list of one. Throws FormatError.
std::vector<std::uint64_t> numbers_in(const property& entry, std::size_t width);

/// Throws a FormatError in which `reason` follows the property's name.
[[noreturn]] void reject_property(const property& entry, std::string_view reason);

} // namespace syclcache
