#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Describes shared libraries from their ELF program headers, in this process or on disk.
namespace syclcache::os {

/// A shared library, in this process or on disk.
struct Library {
  /// The path by which the library was opened.
  std::string path;
  /// The name by which others ask for the library: its soname, or else its file's name.
  std::string name;
  std::vector<std::string> needed;
  /// The GNU build id, which changes when the library is built anew but not when it is copied. It
  /// is empty if the vendor left it out.
  std::string build_id;
  /// The addresses that the library occupies in this process. Both are 0 if it is not loaded.
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  /// Where the names of its dynamic symbols lie in this process. It is empty if it is not loaded.
  std::string_view symbol_names;

  std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < end - start;
  }
};

/// Returns the program and all of its libraries.
std::vector<Library> loaded_libraries();

/// Returns the loaded library that holds this code, if there is one.
std::optional<Library> library_holding(const void* code);

/// Returns the first loaded library whose file name starts with the prefix, if there is one.
std::optional<Library> library_named(std::string_view prefix);

/// Describes a library on disk without loading it. Throws if it is not a 64-bit ELF file.
Library read_library(const std::string& path);

/// Returns whether the read-only data of a loaded library holds a C string that ends in this text.
bool has_string(const Library& loaded, std::string_view text);

/// Returns whether the address lies in a loaded library's variables, and not among its constants.
bool is_writable_static(const void* address);

/// Returns whether dlmopen has loaded a library whose file name starts with the prefix. Before
/// glibc 2.35 the dynamic linker does not tell, and the answer is false.
bool is_in_other_namespace(std::string_view prefix);

/// A snapshot of the files that this process has mapped.
class MemoryMap {
public:
  /// Reads /proc/self/maps. Throws std::system_error.
  MemoryMap();

  /// Returns the path of the very file that a library was loaded from. If that file has since been
  /// replaced, as by an upgrade, no file has the returned path.
  std::string file_of(const Library& loaded) const;

private:
  std::string text_;
};

} // namespace syclcache::os
