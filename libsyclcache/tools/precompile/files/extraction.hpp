#pragma once

#include "precompile/files/image_file.hpp"

#include <map>
#include <span>

namespace syclcache {

struct Extraction {
  /// Where the code of each image that was written is. Its .prop file is beside it.
  std::map<const FoundImage*, std::string> paths;
  /// A message for each of the others.
  std::vector<std::string> failures;
};

/// Writes each image's code, decompressed, and its properties to the folder, which is created if
/// need be. The files are numbered, so nothing in an image decides where it goes. Throws
/// InvalidValue, before it writes anything, if the folder is unusable or one of the names is taken.
Extraction extract_images(std::span<const ImageFile> files, const std::string& folder);

} // namespace syclcache
