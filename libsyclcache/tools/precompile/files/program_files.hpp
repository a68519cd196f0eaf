#pragma once

#include "os/environment.hpp"
#include "precompile/files/image_file.hpp"
#include "precompile/prediction.hpp"

#include <map>
#include <span>
#include <string>
#include <string_view>

// These functions find all the files whose device images a program would load. They run nothing.
namespace syclcache {

/// A LoaderCache maps the names of libraries to their paths, as /etc/ld.so.cache does.
using LoaderCache = std::map<std::string, std::string, std::less<>>;

/// Returns the x86-64 libraries in the bytes of an ld.so.cache, without the variants for particular
/// CPUs. Like the dynamic loader, it uses what it can read of a damaged file.
LoaderCache parse_loader_cache(std::string_view bytes);

/// Sets the runtime of the files' images. That is the first among the `loaded` paths that has the
/// name which the file needs, or else the one that the dynamic loader would find for the file. As a
/// guess, it is one among the `nearby` paths or in dpcpp_library_folders().
void find_runtimes(std::span<ImageFile> files, std::span<const std::string> loaded,
                   std::span<const std::string> nearby, const os::Environment& environment);

/// ProgramFiles is the result of read_program().
struct ProgramFiles {
  /// These are the files with images. The named one comes first, and then libraries in the dynamic
  /// loader's order.
  std::vector<ImageFile> files;
  /// These files may have images, but were not found or could not be read.
  std::vector<Omission> omissions;
};

/// Reads an executable or a library together with all the libraries that it needs, as the dynamic
/// loader would find them in that environment. For a folder, it reads the executables, libraries
/// and .syclbin files in and below it. Any other file goes to read_image_file(). Throws
/// InvalidValue if `path` is unusable or there are no images.
ProgramFiles read_program(const std::string& path, const os::Environment& environment);

} // namespace syclcache
