#pragma once

#include "precompile/files/found_image.hpp"
#include "precompile/files/host_elf.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache {

enum class FileKind {
  /// An x86-64 executable or shared library.
  HostElf,
  Spirv,
  /// A zebin, the older container, or an archive of them from ocloc.
  GpuBinary,
  /// These two are left by `icpx -save-temps`.
  Table,
  Properties,
  Folder,
  Other,
};

struct ImageFile {
  std::string path;
  FileKind kind = FileKind::Other;
  std::vector<FoundImage> images;
  /// Of a host ELF file.
  LibraryNeeds needs;
  /// Those of a .prop file that has no code beside it, and so no image.
  PropertySets lone_properties;
};

/// By the first bytes and, for text, the extension. Throws InvalidValue, as below, if there is no
/// such file or it may not be read.
FileKind kind_of_file(const std::string& path);

/// A host ELF file may have no images. Code in a file of its own gets the properties of the .prop
/// file beside it. Throws InvalidValue with "cannot read PATH: ", the cause and the remedy.
ImageFile read_image_file(const std::string& path);

/// For a file that the user did not name, of which there can be thousands. Nothing unless it is a
/// host ELF file, and that is searched only if it can call DPC++'s runtime. Throws likewise.
std::optional<ImageFile> read_if_host_elf(const std::string& path);

} // namespace syclcache
