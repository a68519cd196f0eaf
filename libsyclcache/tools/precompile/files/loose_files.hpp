#pragma once

#include "precompile/files/found_image.hpp"

#include <optional>

// Device code and its properties in files of their own, as `icpx -save-temps` and
// `syclcache inspect --extract` leave them. All of these throw FormatError, InvalidValue or
// std::system_error.
namespace syclcache {

/// SPIR-V or a GPU binary, with the properties and the entries of the .prop and .sym beside it.
FoundImage read_code_file(const std::string& path);

/// An image for each row.
std::vector<FoundImage> read_table_file(const std::string& path);

PropertySets read_property_file(const std::string& path);

/// The code whose name differs from the .prop file's in the extension alone.
std::optional<std::string> code_beside(const std::string& property_path);

} // namespace syclcache
