#include "admin/dpcpp/payload.hpp"

#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/elf.hpp"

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

void check_elf(std::string_view bytes, bool is_nested);

void check_sections(const os::ElfFile& elf, bool is_nested) {
  const os::ElfHeader& header = elf.header();
  if (header.section_count == 0) {
    // A file that is only loaded needs no sections, and one with very many counts them elsewhere.
    if (header.segment_count == 0 && header.section_table_offset == 0) {
      throw FormatError("the ELF file has neither sections nor segments");
    }
    return;
  }
  if (!header.has_standard_section_headers) {
    throw FormatError("the ELF file's section headers have a wrong size");
  }
  // The CPU runtime gives all of its sections, and so its object file, the type NULL.
  const bool is_for_cpu =
      header.kind.type == opencl_container_type && header.kind.machine == EM_X86_64;
  bool has_content = false;
  bool has_object = false;
  for (const os::ElfSection& section : elf.sections()) {
    if (!section.has_contents() && (!is_for_cpu || section.type != SHT_NULL)) {
      continue;
    }
    const std::string_view data = elf.contents(section);
    has_content = has_content || !data.empty();
    if (is_for_cpu && !is_nested && !has_object && os::is_elf(data)) {
      has_object = true;
      check_elf(data, true);
    }
  }
  if (!has_content) {
    throw FormatError("all sections of the ELF file are empty");
  }
}

void check_elf(std::string_view bytes, bool is_nested) {
  const char elf_class = ByteReader(bytes).take(EI_NIDENT)[EI_CLASS];
  if (elf_class != ELFCLASS32 && elf_class != ELFCLASS64) {
    throw FormatError("the ELF header is damaged");
  }
  check_sections(os::ElfFile(bytes), is_nested);
  // Reading the names checks the lengths inside the GPU driver's formats.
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
Labels labels_in_large_elf(const os::File& file, FileRange code, const os::ElfHeader& header) {
  if (!header.is_64_bit || header.kind.type == opencl_container_type ||
      header.names_index >= header.section_count || code.size > max_extent_size) {
    return {};
  }
  const std::unique_ptr<char, decltype(&std::free)> copy(
      static_cast<char*>(std::calloc(code.size, 1)), &std::free);
  if (!copy) {
    throw std::bad_alloc();
  }
  const std::string_view whole(copy.get(), code.size);
  const auto load = [&](std::uint64_t offset, std::uint64_t size) {
    // This throws unless the range lies inside the copy.
    ByteReader(whole).skip(offset).take(size);
    file.read_at({copy.get() + offset, size}, code.offset + offset);
  };
  load(0, sizeof(Elf64_Ehdr));
  load(header.section_table_offset, header.section_table_size);
  const std::vector<os::ElfSection> sections = os::ElfFile(whole).sections();
  for (std::size_t index = 0; index < sections.size(); ++index) {
    const os::ElfSection& section = sections[index];
    if (index == header.names_index) {
      load(section.offset, std::min(section.size, max_section_names_size));
    } else if (section.type == SHT_NOTE && section.size <= max_notes_size) {
      load(section.offset, section.size);
    }
  }
  return labels_in(whole);
}

} // namespace

void check_images(std::string_view images) {
  if (is_spirv(images)) {
    std::ranges::for_each(split_spirv_modules(images), check_spirv_lengths);
  } else if (os::is_elf(images)) {
    check_elf(images, false);
  }
}

void check_binary(std::string_view binary, bool is_from_intel_driver) {
  constexpr std::size_t longest_magic = 8;
  if (is_archive(binary)) {
    for (const ArchiveMember& member : binaries_in_archive(binary)) {
      check_elf(member.bytes, false);
    }
  } else if (is_spirv(binary) || os::is_elf(binary)) {
    check_images(binary);
  } else if (binary.find_first_not_of('\0') >= longest_magic) {
    throw FormatError("it starts with zeros");
  } else if (is_from_intel_driver && !binary.starts_with(patch_token_magic) &&
             !binary.starts_with(bitcode_magic)) {
    throw FormatError("it is in none of the formats of Intel's drivers");
  }
}

Labels read_labels(const os::File& file, FileRange code) {
  const std::string start = read_extent(file, {code.offset, std::min(code.size, listed_size)});
  if (start.size() == code.size) {
    return labels_in(start);
  }
  if (os::is_elf(start)) {
    return labels_in_large_elf(file, code, os::ElfFile(start).header());
  }
  return is_spirv(start) ? Labels{spirv_kernel_names(whole_spirv_instructions(start))} : Labels();
}

} // namespace syclcache::admin::dpcpp
