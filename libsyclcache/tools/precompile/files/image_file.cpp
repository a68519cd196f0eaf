#include "precompile/files/image_file.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/files/descriptors.hpp"
#include "precompile/files/loose_files.hpp"
#include "precompile/files/stored_payload.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

template <class Read>
auto explaining_failures(const std::string& path, Read read) {
  const auto failure = [&](const auto&... parts) {
    return InvalidValue(concat("cannot read ", path, ": ", parts...));
  };
  try {
    return read();
  } catch (const InvalidValue& error) {
    throw failure(error.what());
  } catch (const FormatError& error) {
    throw failure("it is cut short or damaged (", error.what(), "). Make or copy it again.");
  } catch (const std::system_error& error) {
    throw failure(error.what(), '.');
  }
}

std::string start_of_file(PagedFile& file) {
  return file.bytes_at(0, std::min<std::uint64_t>(file.size(), sizeof(Elf64_Ehdr)));
}

/// Its first member is an index of symbols or an object, and ocloc's archives have neither.
bool is_static_library(std::string_view start) {
  constexpr std::size_t magic_size = 8;
  constexpr std::size_t name_size = 16;
  if (kind_of_payload(start) != PayloadKind::GpuArchive) {
    return false;
  }
  const std::string_view name = trim(start.substr(magic_size, name_size));
  return name == "/" || name == "/SYM64/" || name.ends_with(".o/");
}

FileKind kind_by_start(std::string_view start, std::string_view path) {
  if (is_host_elf(start)) {
    return FileKind::HostElf;
  }
  const PayloadKind payload = kind_of_payload(start);
  if (payload == PayloadKind::Spirv) {
    return FileKind::Spirv;
  }
  if (payload == PayloadKind::GpuBinary ||
      (payload == PayloadKind::GpuArchive && !is_static_library(start))) {
    return FileKind::GpuBinary;
  }
  if (start.starts_with("[Code|") || start.starts_with("[Code]") || path.ends_with(".table")) {
    return FileKind::Table;
  }
  return start.starts_with("[SYCL/") || path.ends_with(".prop") ? FileKind::Properties
                                                                : FileKind::Other;
}

[[noreturn]] void refuse_other_file(std::string_view start) {
  const auto refusal = [](std::string_view cause) {
    return InvalidValue(concat(cause, ". Give an x86-64 executable or shared library, SPIR-V, a "
                                      "GPU binary, or a .table or .prop file."));
  };
  const auto unlinked = [](std::string_view what) {
    return InvalidValue(concat("it is ", what,
                               ", whose device code has not been through the device link. Give "
                               "the executable or shared library that it is linked into."));
  };
  if (start.empty()) {
    throw refusal("it is empty");
  }
  if (is_static_library(start)) {
    throw unlinked("a static library");
  }
  if (kind_of_payload(start) == PayloadKind::Bitcode) {
    throw InvalidValue("it is LLVM bitcode. Give the SPIR-V that llvm-spirv makes of it.");
  }
  if (start.starts_with("#!")) {
    throw InvalidValue("it is not ELF but a script. Give the program that it starts, or the "
                       "folder with the libraries that it loads.");
  }
  if (!start.starts_with(ELFMAG)) {
    throw refusal("it is not ELF, nor any other kind of file with device images");
  }
  if (start.size() < sizeof(Elf64_Ehdr)) {
    throw FormatError("it ends inside its ELF header");
  }
  const auto header = ByteReader(start).read<Elf64_Ehdr>();
  if (header.e_ident[EI_CLASS] == ELFCLASS32) {
    throw refusal("it is a 32-bit ELF file");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_X86_64) {
    throw refusal("it is an ELF file for another kind of machine");
  }
  if (header.e_type == ET_REL) {
    throw unlinked("an object file");
  }
  throw refusal("it is an ELF file, but not a program");
}

void number_images(ImageFile& file) {
  for (std::size_t index = 0; index < file.images.size(); ++index) {
    file.images[index].file = file.path;
    file.images[index].name = file.images.size() == 1 ? file.path : concat(file.path, '#', index);
  }
}

ImageFile read_host_file(HostElf& elf, bool may_have_images) {
  ImageFile result{
      .path = elf.file().path(), .kind = FileKind::HostElf, .needs = elf.library_needs()};
  if (may_have_images) {
    result.images = read_described_images(elf);
    number_images(result);
  }
  return result;
}

ImageFile read_named_file(const std::string& path) {
  PagedFile file(path);
  const std::string start = start_of_file(file);
  ImageFile result{.path = path, .kind = kind_by_start(start, path)};
  switch (result.kind) {
  case FileKind::HostElf: {
    HostElf elf(file);
    elf.check_is_whole();
    return read_host_file(elf, true);
  }
  case FileKind::Spirv:
  case FileKind::GpuBinary:
    result.images.push_back(read_code_file(path));
    break;
  case FileKind::Table:
    result.images = read_table_file(path);
    number_images(result);
    break;
  case FileKind::Properties:
    if (const auto code = code_beside(path)) {
      result.images.push_back(read_code_file(*code));
    } else {
      result.lone_properties = read_property_file(path);
    }
    break;
  case FileKind::Folder:
  case FileKind::Other:
    refuse_other_file(start);
  }
  return result;
}

} // namespace

FileKind kind_of_file(const std::string& path) {
  return explaining_failures(path, [&] {
    if (os::status_of(path).value_or(os::FileStatus{}).kind == os::FileKind::Directory) {
      return FileKind::Folder;
    }
    PagedFile file(path);
    return kind_by_start(start_of_file(file), path);
  });
}

ImageFile read_image_file(const std::string& path) {
  return explaining_failures(path, [&] { return read_named_file(path); });
}

std::optional<ImageFile> read_if_host_elf(const std::string& path) {
  return explaining_failures(path, [&]() -> std::optional<ImageFile> {
    PagedFile file(path);
    if (!is_host_elf(start_of_file(file))) {
      return std::nullopt;
    }
    HostElf elf(file);
    return read_host_file(elf, elf.may_have_dynamic_symbol(registration_function));
  });
}

} // namespace syclcache
