#pragma once

#include "precompile/files/found_image.hpp"
#include "precompile/files/image_file.hpp"

#include <map>
#include <optional>
#include <span>

// These functions read and write device code and its properties in files of their own, as `icpx
// -save-temps` and `syclcache inspect --extract` leave them. Those that read throw FormatError,
// InvalidValue or std::system_error.
namespace syclcache {

/// Reads SPIR-V or a GPU binary, with the properties and the kernel names of the .prop and .sym
/// files beside it.
FoundImage read_code_file(const std::string& path);

/// Reads a .table file, each row of which lists the files of one image.
std::vector<FoundImage> read_table_file(const std::string& path);

PropertySets read_property_file(const std::string& path);

/// Returns the path of the code whose name differs from the .prop file's only in the extension.
std::optional<std::string> code_beside(const std::string& property_path);

/// Extraction is the result of extract_images().
struct Extraction {
  /// This maps each image that was written to the path of its code. Its .prop file is beside that.
  std::map<const FoundImage*, std::string> paths;
  /// There is one message for each image that was not written.
  std::vector<std::string> failures;
};

/// Writes each image's code, decompressed, and its properties to the folder, which is created if
/// need be. The files are numbered, so nothing in an image decides where it goes. Throws
/// InvalidValue, before it writes anything, if the folder is unusable or one of the names is taken.
Extraction extract_images(std::span<const ImageFile> files, const std::string& folder);

} // namespace syclcache
