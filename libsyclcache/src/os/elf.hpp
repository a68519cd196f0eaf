#pragma once

#include "os/bytes.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// Reads the sections and notes of little-endian ELF files, of 32 or 64 bits, that lie in memory.
// The bytes are not trusted: a length or an offset that points outside them throws FormatError.
// Results point into the bytes, which must outlive them.
namespace syclcache::os {

/// Returns whether the bytes start with ELF's magic number.
bool is_elf(std::string_view bytes);

/// The `e_type` and `e_machine` of a file, which lie at the same place in both of ELF's classes.
struct ElfKind {
  std::uint16_t type = 0;
  std::uint16_t machine = 0;
};

/// The number of bytes that elf_kind() needs.
inline constexpr std::size_t elf_kind_size = 20;

/// Reads the kind from the start of a file. Returns nothing if that is too short, or not ELF.
std::optional<ElfKind> elf_kind(std::string_view start);

/// The header of a section. Its numbers are unchecked until ElfFile::contents() is called.
struct ElfSection {
  std::uint32_t type = 0;
  /// The position of its name in the section of names.
  std::uint32_t name_offset = 0;
  /// The position of `type` in the file, for a caller that overwrites it.
  std::uint64_t type_offset = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;

  /// Returns false for the types NULL and NOBITS, which take no room in the file.
  bool has_contents() const;
};

/// The header of a file of either class. A damaged file may claim neither class.
struct ElfHeader {
  ElfKind kind;
  bool is_32_bit = false;
  bool is_64_bit = false;
  std::size_t segment_count = 0;
  std::size_t section_count = 0;
  /// The index of the section that holds the sections' names. It may be out of range.
  std::size_t names_index = 0;
  std::uint64_t section_table_offset = 0;
  std::uint64_t section_table_size = 0;
  /// Whether the file gives section headers the size of its class, as ElfFile assumes.
  bool has_standard_section_headers = false;
};

/// A view of an ELF file that gives access to its sections.
class ElfFile {
public:
  /// Reads only the header. Any class other than 32 bits is taken for 64 bits.
  explicit ElfFile(std::string_view bytes);

  const ElfHeader& header() const { return header_; }

  std::vector<ElfSection> sections() const;

  /// Returns the bytes that the section's header points to, whatever its type.
  std::string_view contents(const ElfSection& section) const;

private:
  std::string_view bytes_;
  ElfHeader header_;
};

/// One record of a section or segment of notes.
struct ElfNote {
  std::uint32_t type = 0;
  /// The owner's name as it is stored, with its final NUL.
  std::string_view owner;
  std::string_view value;
};

/// Walks through a section or segment of notes. The last note may lack its padding.
class ElfNoteReader {
public:
  explicit ElfNoteReader(std::string_view notes, std::size_t alignment = 4)
      : reader_(notes), size_(notes.size()), alignment_(alignment) {}

  bool at_end() const { return reader_.at_end(); }

  /// Returns whether enough bytes are left for the header of a note.
  bool has_header() const;

  ElfNote read();

private:
  std::string_view take_padded(std::size_t size);

  ByteReader reader_;
  std::size_t size_;
  std::size_t alignment_;
};

} // namespace syclcache::os
