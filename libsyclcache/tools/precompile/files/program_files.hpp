#pragma once

#include "os/environment.hpp"
#include "precompile/demand.hpp"
#include "precompile/files/image_file.hpp"

namespace syclcache {

struct ProgramFiles {
  /// Those with images: the one that was named first, then libraries in the loader's order.
  std::vector<ImageFile> files;
  /// Files that may have images, but were not found or could not be read.
  std::vector<Omission> omissions;
};

/// An executable or a library with all the libraries that it needs, as the dynamic loader would
/// find them in that environment; the host ELF files in and below a folder; or any other file that
/// read_image_file() takes. Throws InvalidValue if `path` is unusable or there are no images.
ProgramFiles read_program(const std::string& path, const os::Environment& environment);

} // namespace syclcache
