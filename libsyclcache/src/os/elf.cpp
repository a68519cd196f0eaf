#include "os/elf.hpp"

#include <algorithm>

#include <elf.h>

namespace syclcache::os {
namespace {

template <class FileHeader, class SectionHeader>
ElfHeader read_elf_header(std::string_view bytes) {
  const auto file = ByteReader(bytes).read<FileHeader>();
  return {.kind = {file.e_type, file.e_machine},
          .is_32_bit = file.e_ident[EI_CLASS] == ELFCLASS32,
          .is_64_bit = file.e_ident[EI_CLASS] == ELFCLASS64,
          .segment_count = file.e_phnum,
          .section_count = file.e_shnum,
          .names_index = file.e_shstrndx,
          .section_table_offset = file.e_shoff,
          .section_table_size = file.e_shnum * sizeof(SectionHeader),
          .has_standard_section_headers = file.e_shentsize == sizeof(SectionHeader)};
}

template <class SectionHeader>
std::vector<ElfSection> read_elf_sections(std::string_view bytes, const ElfHeader& header) {
  // Taking the whole table first bounds the allocation by the size of the file.
  ByteReader table(
      ByteReader(bytes).skip(header.section_table_offset).take(header.section_table_size));
  std::vector<ElfSection> sections;
  sections.reserve(header.section_count);
  for (std::uint64_t at = header.section_table_offset; !table.at_end();
       at += sizeof(SectionHeader)) {
    const auto section = table.read<SectionHeader>();
    sections.push_back({section.sh_type, section.sh_name, at + offsetof(SectionHeader, sh_type),
                        section.sh_offset, section.sh_size, section.sh_addralign});
  }
  return sections;
}

} // namespace

bool is_elf(std::string_view bytes) {
  return bytes.starts_with(ELFMAG);
}

std::optional<ElfKind> elf_kind(std::string_view start) {
  static_assert(elf_kind_size == EI_NIDENT + sizeof(ElfKind));
  if (start.size() < elf_kind_size || !is_elf(start)) {
    return std::nullopt;
  }
  return ByteReader(start).skip(EI_NIDENT).read<ElfKind>();
}

bool ElfSection::has_contents() const {
  return type != SHT_NULL && type != SHT_NOBITS;
}

ElfFile::ElfFile(std::string_view bytes)
    : bytes_(bytes), header_(ByteReader(bytes).take(EI_NIDENT)[EI_CLASS] == ELFCLASS32
                                 ? read_elf_header<Elf32_Ehdr, Elf32_Shdr>(bytes)
                                 : read_elf_header<Elf64_Ehdr, Elf64_Shdr>(bytes)) {}

std::vector<ElfSection> ElfFile::sections() const {
  return header_.is_32_bit ? read_elf_sections<Elf32_Shdr>(bytes_, header_)
                           : read_elf_sections<Elf64_Shdr>(bytes_, header_);
}

std::string_view ElfFile::contents(const ElfSection& section) const {
  return ByteReader(bytes_).skip(section.offset).take(section.size);
}

bool ElfNoteReader::has_header() const {
  return reader_.remaining() >= sizeof(Elf64_Nhdr);
}

ElfNote ElfNoteReader::read() {
  // The header of a note is the same in both classes.
  const auto header = reader_.read<Elf64_Nhdr>();
  const std::string_view owner = take_padded(header.n_namesz);
  return {header.n_type, owner, take_padded(header.n_descsz)};
}

std::string_view ElfNoteReader::take_padded(std::size_t size) {
  const std::string_view bytes = reader_.take(size);
  const std::size_t position = size_ - reader_.remaining();
  reader_.skip(std::min((alignment_ - position % alignment_) % alignment_, reader_.remaining()));
  return bytes;
}

} // namespace syclcache::os
