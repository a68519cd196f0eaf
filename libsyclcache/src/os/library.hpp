#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache::os {

/// A shared library, in this process or on disk.
struct Library {
  /// As it was opened.
  std::string path;
  /// The name by which others need it: its soname, or else its file's name.
  std::string name;
  std::vector<std::string> needed;
  /// The GNU build id, which changes whenever the library is built anew, and not when it is copied.
  /// Empty if the vendor left it out.
  std::string build_id;
  /// Where it lies in this process. Both are 0 for one that is not loaded.
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < end - start;
  }
};

/// The program and all of its libraries.
std::vector<Library> loaded_libraries();

/// The first loaded one whose file name starts with the prefix.
std::optional<Library> library_named(std::string_view prefix);

/// Throws if the file is not a 64-bit ELF file.
Library read_library(const std::string& path);

/// Whether the constants of a loaded library have a C string that ends in this text.
bool has_string(const Library& loaded, std::string_view text);

/// The files that this process has mapped.
class MemoryMap {
public:
  /// Throws std::system_error.
  MemoryMap();

  /// The path of the very file that a library was loaded from. If that file has been replaced
  /// since, as by an upgrade, the path leads nowhere.
  std::string file_of(const Library& loaded) const;

private:
  std::string text_;
};

} // namespace syclcache::os
