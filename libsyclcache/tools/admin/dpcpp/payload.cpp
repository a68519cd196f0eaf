#include "admin/dpcpp/payload.hpp"

#include "image/archive.hpp"
#include "image/spirv.hpp"
#include "os/bytes.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <elf.h>

namespace syclcache::admin::dpcpp {
namespace {

/// What a listing reads of any code.
constexpr std::uint64_t listed_size = std::uint64_t{256} << 10;
constexpr std::uint64_t max_section_names_size = std::uint64_t{16} << 20;
constexpr std::uint64_t max_notes_size = 4096;

/// Intel's CPU runtime and its older GPU drivers wrap their code in an ELF file of this type.
constexpr Elf64_Half type_opencl_container = 0xff04;

void check_elf(std::string_view bytes, bool is_nested);

template <class FileHeader, class SectionHeader>
void check_sections(std::string_view bytes, bool is_nested) {
  const auto file = ByteReader(bytes).read<FileHeader>();
  const bool is_container = file.e_type == type_opencl_container;
  if (file.e_shnum == 0) {
    // A file that is only loaded needs no sections, and one with very many counts them elsewhere.
    if (file.e_phnum == 0 && file.e_shoff == 0) {
      throw FormatError("the ELF file has neither sections nor segments");
    }
    return;
  }
  if (file.e_shentsize != sizeof(SectionHeader)) {
    throw FormatError("the ELF file's section headers have a wrong size");
  }
  // The CPU runtime gives all of its sections, and so its object file, the type NULL.
  const bool is_for_cpu = is_container && file.e_machine == EM_X86_64;
  bool has_content = false;
  bool has_object = false;
  ByteReader table = ByteReader(bytes).skip(file.e_shoff);
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const auto section = table.read<SectionHeader>();
    if (section.sh_type == SHT_NOBITS || (section.sh_type == SHT_NULL && !is_for_cpu)) {
      continue;
    }
    const std::string_view data = ByteReader(bytes).skip(section.sh_offset).take(section.sh_size);
    has_content = has_content || !data.empty();
    if (is_for_cpu && !is_nested && !has_object && data.starts_with(ELFMAG)) {
      has_object = true;
      check_elf(data, true);
    }
  }
  if (!has_content) {
    throw FormatError("all sections of the ELF file are empty");
  }
}

void check_elf(std::string_view bytes, bool is_nested) {
  const std::string_view identity = ByteReader(bytes).take(EI_NIDENT);
  if (identity[EI_CLASS] == ELFCLASS64) {
    check_sections<Elf64_Ehdr, Elf64_Shdr>(bytes, is_nested);
  } else if (identity[EI_CLASS] == ELFCLASS32) {
    check_sections<Elf32_Ehdr, Elf32_Shdr>(bytes, is_nested);
  } else {
    throw FormatError("the ELF header is damaged");
  }
  // It follows the lengths inside the GPU driver's formats.
  native_kernel_names(bytes);
}

Labels labels_in(std::string_view code) {
  if (is_archive(code)) {
    const std::vector<ArchiveMember> members = binaries_in_archive(code);
    return members.empty() ? Labels() : Labels{native_kernel_names(members[0].bytes)};
  }
  if (!is_spirv(code)) {
    return {native_kernel_names(code), zebin_target(code)};
  }
  std::vector<std::string> names;
  for (const std::string_view module : split_spirv_modules(code)) {
    std::ranges::move(spirv_kernel_names(module), std::back_inserter(names));
  }
  return {names};
}

/// A zebin names its kernels in its section table. That, the names and the notes are read to their
/// places in a copy whose other pages are never touched, and so take no memory.
Labels labels_in_large_elf(const os::File& file, Extent code, const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type == type_opencl_container ||
      header.e_shstrndx >= header.e_shnum || code.size > max_extent_size) {
    return {};
  }
  const std::unique_ptr<char, decltype(&std::free)> copy(
      static_cast<char*>(std::calloc(code.size, 1)), &std::free);
  if (!copy) {
    throw std::bad_alloc();
  }
  const std::string_view whole(copy.get(), code.size);
  const auto load = [&](std::uint64_t offset, std::uint64_t size) {
    const std::string_view part = ByteReader(whole).skip(offset).take(size);
    file.read_at({copy.get() + offset, size}, code.offset + offset);
    return ByteReader(part);
  };
  load(0, sizeof header);
  ByteReader table = load(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const auto section = table.read<Elf64_Shdr>();
    if (index == header.e_shstrndx) {
      load(section.sh_offset, std::min(section.sh_size, max_section_names_size));
    } else if (section.sh_type == SHT_NOTE && section.sh_size <= max_notes_size) {
      load(section.sh_offset, section.sh_size);
    }
  }
  return labels_in(whole);
}

} // namespace

void check_images(std::string_view images) {
  if (is_spirv(images)) {
    std::ranges::for_each(split_spirv_modules(images), check_spirv_lengths);
  } else if (images.starts_with(ELFMAG)) {
    check_elf(images, false);
  }
}

void check_binary(std::string_view binary, bool is_from_intel_driver) {
  constexpr std::size_t longest_magic = 8;
  if (is_archive(binary)) {
    for (const ArchiveMember& member : binaries_in_archive(binary)) {
      check_elf(member.bytes, false);
    }
  } else if (is_spirv(binary) || binary.starts_with(ELFMAG)) {
    check_images(binary);
  } else if (binary.find_first_not_of('\0') >= longest_magic) {
    throw FormatError("it starts with zeros");
  } else if (is_from_intel_driver && !binary.starts_with(patch_token_magic) &&
             !binary.starts_with(bitcode_magic)) {
    throw FormatError("it is in none of the formats of Intel's drivers");
  }
}

Labels read_labels(const os::File& file, Extent code) {
  const std::string start = read_extent(file, {code.offset, std::min(code.size, listed_size)});
  if (start.size() == code.size) {
    return labels_in(start);
  }
  if (start.starts_with(ELFMAG)) {
    return labels_in_large_elf(file, code, ByteReader(start).read<Elf64_Ehdr>());
  }
  return is_spirv(start) ? Labels{spirv_kernel_names(whole_spirv_instructions(start))} : Labels();
}

} // namespace syclcache::admin::dpcpp
