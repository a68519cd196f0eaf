#pragma once

#include "os/file.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/host_elf.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

// These functions recognise a file and read the device images in it. A host ELF file is an x86-64
// executable or shared library.
namespace syclcache {

/// InputKind is the kind of file that a path names.
enum class InputKind {
  HostElf,
  Spirv,
  /// This is a zebin (Intel's ELF format for GPU code), the older container, or an archive of them
  /// from ocloc, Intel's offline compiler.
  GpuBinary,
  /// `icpx -fsyclbin` makes this kind: see syclbin.hpp.
  Syclbin,
  /// `icpx -save-temps` leaves .table and .prop files.
  Table,
  Properties,
  Folder,
  Other,
};

/// An ImageFile is a file with the device images that were found in it.
struct ImageFile {
  std::string path;
  InputKind kind = InputKind::Other;
  std::vector<FoundImage> images;
  /// Only a host ELF file needs libraries.
  LibraryNeeds needs;
  /// These are the properties of a .prop file that has no code beside it, and therefore no image.
  PropertySets lone_properties;
};

/// Recognises a file by its first bytes and, for text, by its extension. Throws InvalidValue, as
/// read_image_file() does, if there is no such file or it may not be read.
InputKind kind_of_file(const std::string& path);

/// Reads a file that the user has named. A host ELF file may turn out to have no images. Code in a
/// file of its own gets the properties of the .prop file beside it. Throws InvalidValue with
/// "cannot read PATH: ", the cause and the remedy.
ImageFile read_image_file(const std::string& path);

/// Reads a file that the user did not name, of which there can be thousands. Returns nothing unless
/// it is a host ELF file, and searches that for images only if it can call DPC++'s runtime. Throws
/// as read_image_file() does.
std::optional<ImageFile> read_if_host_elf(const std::string& path);

/// Returns the folder that holds the file, which is "." if the path names none.
std::string folder_of(const std::string& path);

/// A FileNumber is a file's device and inode, which are the same under all of its names.
using FileNumber = std::pair<std::uint64_t, std::uint64_t>;

inline FileNumber number_of(const os::FileStatus& status) {
  return {status.device, status.inode};
}

} // namespace syclcache
