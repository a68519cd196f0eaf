#pragma once

#include "intel/code_settings.hpp"
#include "key/key.hpp"
#include "os/library.hpp"

#include <functional>
#include <span>
#include <string>
#include <vector>

// The files that a compiler consists of, beside the library that is called: the libraries that this
// needs in turn, and its built-in functions and headers. The tests of tests/system/audit.cpp trace
// the real compilers, and fail on a file that is missing here.
namespace syclcache {

/// The builds in which a file takes part.
enum class FileUse { All, Source, Spirv };

struct CompilerFile {
  /// What the key calls it. Several files of data share a name.
  std::string name;
  os::Library library;
  FileUse use = FileUse::All;
};

/// Whether the library is IGC, the compiler of Intel's GPU driver and of ocloc.
bool is_igc(const os::Library& library);

/// Whether it is IGC's front end for OpenCL C.
bool is_igc_front_end(const os::Library& library);

/// For IGC and its front end, as far as they are among the libraries.
std::vector<CompilerFile> files_of_igc(std::span<const os::Library> libraries);

/// For any other driver, which is one of the libraries. Throws std::runtime_error if files that it
/// is known to have are not where they belong.
std::vector<CompilerFile> files_of_driver(DriverFamily family, const os::Library& driver,
                                          std::span<const os::Library> libraries, bool takes_spirv);

/// Gives the digest of a file's whole content.
using FileHasher = std::function<Digest(const os::Library& file)>;

/// The build id, or else "file-" and the digest of the whole file.
std::string id_of(const os::Library& library, const FileHasher& hash);

CompilerFileIds ids_of(std::span<const CompilerFile> files, const FileHasher& hash);

} // namespace syclcache
