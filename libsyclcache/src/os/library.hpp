#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache::os {

/// A shared library in this process.
struct LoadedLibrary {
  std::string path;

  /// Changes whenever the library is built anew, and not when it is copied or moved. It is the GNU
  /// build id, or, where the vendor left that out, a fingerprint of the loaded code.
  std::string build_id;
};

std::optional<LoadedLibrary> library_containing(const void* address);

/// The first whose file name starts with the prefix.
std::optional<LoadedLibrary> library_named(std::string_view prefix);

/// The build ids of all whose file names start with the prefix, sorted and without repeats.
std::vector<std::string> build_ids_of_libraries(std::string_view prefix);

/// The same id as the file would have once loaded. Throws if it is not a 64-bit ELF file.
std::string build_id_of_file(const std::string& path);

} // namespace syclcache::os
