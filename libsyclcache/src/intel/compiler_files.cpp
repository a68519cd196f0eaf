#include "intel/compiler_files.hpp"

#include "os/directory.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include <fnmatch.h>

namespace syclcache {
namespace {

/// The names, up to a dot or a dash, of libraries that compilers need and that have no say in the
/// code. They differ between hosts and between programs, and would keep those from sharing entries.
constexpr std::string_view unrelated_libraries[] = {
    // The runtimes of C and C++.
    "ld", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++",
    // What LLVM needs for its terminal, its interpreter, its static analyser and compressed files.
    "libbsd", "libedit", "libffi", "libiconv", "libicudata", "libicuuc", "liblzma", "libmd",
    "libtinfo", "libxml2", "libz", "libz3", "libzstd",
    // What a driver runs kernels with.
    "libhwloc", "libtbb", "libturbojpeg", "libudev"};

/// Files that a driver reads at a build, and that are therefore not loaded at a hit.
struct DataFiles {
  DriverFamily family;
  /// The path is relative to the folder of the driver's library.
  std::string_view folder;
  const char* pattern;
  FileUse use = FileUse::All;
};

// Debian puts PoCL's library one folder deeper than others do.
constexpr DataFiles data_files[] = {
    {DriverFamily::IntelCpu, "", "*.rtl"},
    {DriverFamily::IntelCpu, "", "cllibrary*.o"},
    {DriverFamily::IntelCpu, "", "*ocl_svml_*.so"},
    {DriverFamily::IntelCpu, "../", "clbltfnshared.rtl"},
    {DriverFamily::Pocl, "pocl/", "libpocl-devices-*.so"},
    {DriverFamily::Pocl, "../share/pocl/", "*.bc"},
    {DriverFamily::Pocl, "../../share/pocl/", "*.bc"},
    {DriverFamily::Pocl, "../share/pocl/include/", "*", FileUse::Source},
    {DriverFamily::Pocl, "../../share/pocl/include/", "*", FileUse::Source},
    {DriverFamily::Pocl, "../bin/", "llvm-spirv*", FileUse::Spirv},
    {DriverFamily::Pocl, "../../bin/", "llvm-spirv*", FileUse::Spirv},
    {DriverFamily::Pocl, "", "libLLVMSPIRVLib.so*", FileUse::Spirv},
    {DriverFamily::Pocl, "", "libSPIRV-Tools.so", FileUse::Spirv},
};

// In the order of FileUse.
constexpr const char* data_names[] = {"built-in functions", "built-in headers",
                                      "SPIR-V translator"};

/// Adds what the library needs, directly or not, unless it is among the files already.
void add_needed(std::vector<CompilerFile>& files, const os::Library& library,
                std::span<const os::Library> libraries, FileUse use) {
  for (const std::string& name : library.needed) {
    const auto needed = std::ranges::find(libraries, name, &os::Library::name);
    const std::string_view stem = std::string_view(name).substr(0, name.find_first_of(".-"));
    if (needed != libraries.end() &&
        std::ranges::find(unrelated_libraries, stem) == std::end(unrelated_libraries) &&
        std::ranges::find(files, name, &CompilerFile::name) == files.end()) {
      files.push_back({name, *needed, use});
      add_needed(files, *needed, libraries, use);
    }
  }
}

void add_data(std::vector<CompilerFile>& files, const DataFiles& data,
              const std::vector<std::string>& names, const std::string& folder) {
  for (const std::string& name : names) {
    if (::fnmatch(data.pattern, name.c_str(), 0) == 0) {
      files.push_back({data_names[static_cast<int>(data.use)],
                       {.path = folder + name, .name = name},
                       data.use});
    }
  }
}

/// Returns the sorted names in a folder, or none if there is no such folder.
std::vector<std::string> names_in(const std::string& folder) {
  const auto directory = os::Directory::open(folder);
  std::vector<std::string> names = directory ? directory->names() : std::vector<std::string>();
  std::ranges::sort(names);
  return names;
}

} // namespace

bool is_igc(const os::Library& library) {
  return library.file_name().starts_with("libigc.so");
}

bool is_igc_front_end(const os::Library& library) {
  return library.file_name().starts_with("libigdfcl.so");
}

std::vector<CompilerFile> files_of_igc(std::span<const os::Library> libraries) {
  std::vector<CompilerFile> files;
  for (const os::Library& library : libraries) {
    if (is_igc(library)) {
      add_needed(files, library, libraries, FileUse::All);
    }
  }
  for (const os::Library& library : libraries) {
    if (is_igc_front_end(library)) {
      files.push_back({library.name, library, FileUse::Source});
      add_needed(files, library, libraries, FileUse::Source);
    }
  }
  return files;
}

std::vector<CompilerFile> files_of_driver(DriverFamily family, const os::Library& driver,
                                          std::span<const os::Library> libraries,
                                          bool takes_spirv) {
  std::vector<CompilerFile> files;
  add_needed(files, driver, libraries, FileUse::All);
  const std::string beside = driver.path.substr(0, driver.path.rfind('/') + 1);
  std::map<std::string, std::vector<std::string>> listings;
  for (const DataFiles& data : data_files) {
    if (data.family != family || (data.use == FileUse::Spirv && !takes_spirv)) {
      continue;
    }
    const std::string folder = concat(beside, data.folder);
    // Listing a large folder would cost each start of a program, so a plain name is only looked up.
    if (std::strchr(data.pattern, '*') != nullptr) {
      if (!listings.contains(folder)) {
        listings[folder] = names_in(folder);
      }
      add_data(files, data, listings[folder], folder);
    } else if (os::status_of(folder + data.pattern)) {
      add_data(files, data, {data.pattern}, folder);
    }
  }
  const auto is_bitcode = [](const CompilerFile& file) {
    return file.library.name.ends_with(".bc") || file.library.name.ends_with(".rtl");
  };
  if (family != DriverFamily::Other && std::ranges::none_of(files, is_bitcode)) {
    throw std::runtime_error(concat("the driver's built-in functions are not near ", driver.path));
  }
  return files;
}

std::string id_of(const os::Library& library, const FileHasher& hash) {
  return library.build_id.empty() ? "file-" + hash(library).hex() : library.build_id;
}

CompilerFileIds ids_of(std::span<const CompilerFile> files, const FileHasher& hash) {
  std::map<std::pair<FileUse, std::string>, std::string> contents;
  for (const CompilerFile& file : files) {
    append_field(contents[{file.use, file.name}], file.library.name, id_of(file.library, hash));
  }
  CompilerFileIds ids;
  std::string* const lists[] = {&ids.for_all, &ids.for_source, &ids.for_spirv};
  for (const auto& [label, content] : contents) {
    std::string& list = *lists[static_cast<int>(label.first)];
    list += concat(list.empty() ? "" : ", ", label.second, '=',
                   Digest::of(content).hex().substr(0, sizeof(Digest)));
  }
  return ids;
}

} // namespace syclcache
