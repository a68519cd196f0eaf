#pragma once

#include "intel/code_settings.hpp"
#include "key/key.hpp"
#include "os/library.hpp"

#include <functional>
#include <span>
#include <string>
#include <vector>

// Lists the files that a compiler consists of beside the library that is called: the libraries that
// this needs in turn, and its built-in functions and headers. The tests in
// tests/system/key/audit.cpp trace the real compilers, and fail on a file that is missing here.
namespace syclcache {

/// The builds in which a file takes part.
enum class FileUse { All, Source, Spirv };

/// One library or data file of a compiler.
struct CompilerFile {
  /// The file's name in the key. Several data files may share one.
  std::string name;
  os::Library library;
  FileUse use = FileUse::All;
};

/// Returns whether the library is IGC, the Intel Graphics Compiler, which both the GPU driver and
/// the offline compiler ocloc load.
bool is_igc(const os::Library& library);

/// Returns whether the library is IGC's front end for OpenCL C.
bool is_igc_front_end(const os::Library& library);

/// Returns the files of IGC and its front end, as far as they are among the libraries.
std::vector<CompilerFile> files_of_igc(std::span<const os::Library> libraries);

/// Returns the files of a driver that does not use IGC. `driver` is one of the libraries. Throws
/// std::runtime_error if files that it is known to have are not where they belong.
std::vector<CompilerFile> files_of_driver(DriverFamily family, const os::Library& driver,
                                          std::span<const os::Library> libraries, bool takes_spirv);

/// A function that returns the digest of a file's whole content.
using FileHasher = std::function<Digest(const os::Library& file)>;

/// Returns the library's build id or, if it has none, "file-" and the digest of the whole file.
std::string id_of(const os::Library& library, const FileHasher& hash);

/// Returns the lists that identify the files in a key.
CompilerFileIds ids_of(std::span<const CompilerFile> files, const FileHasher& hash);

} // namespace syclcache
