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

} // namespace syclcache
