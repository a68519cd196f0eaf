#pragma once

#include "precompile/files/paged_file.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <elf.h>

// Reads a program or library on disk as the dynamic loader would. For the sections of ELF files in
// memory, see os/elf.hpp.
namespace syclcache {

/// The entries of a dynamic section that tell the loader which libraries to load, and from where.
struct LibraryNeeds {
  std::string soname;
  std::vector<std::string> needed;
  /// The search paths as they are written. A RUNPATH, even an empty one, switches the RPATH off.
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  /// This is false for a file that was linked with `-z nodefaultlib`.
  bool uses_default_folders = true;
};

/// Returns whether a file's first bytes are those of an x86-64 executable or shared library.
bool is_host_elf(std::string_view start);

/// An x86-64 executable or library, as it would lie in memory if it were loaded at address 0. Like
/// the loader, it goes by the program headers alone. All members throw FormatError for a damaged
/// file.
class HostElf {
public:
  /// The part of a segment that comes from the file.
  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    /// In position-independent code, only what the loader can write to holds addresses.
    bool may_hold_pointers = true;
  };

  explicit HostElf(PagedFile& file);

  PagedFile& file() const { return *file_; }
  const std::vector<Segment>& segments() const { return segments_; }

  /// Throws if the file ends before its section headers do, which the loader does not mind.
  void check_is_whole() const;

  LibraryNeeds library_needs() const;

  /// Returns the start of the section .comment, in which compilers and linkers leave their names,
  /// each with a NUL. It is empty if there is no such section.
  std::string comments() const;

  /// Returns true for every symbol that the file imports or exports, and perhaps for others.
  bool may_have_dynamic_symbol(std::string_view name) const;

  /// Returns whether the range lies within the part of one segment that comes from the file.
  bool contains(std::uint64_t address, std::uint64_t size) const;
  std::uint64_t offset_of(std::uint64_t address, std::uint64_t size) const;

  template <class T>
  T read(std::uint64_t address) const {
    return file_->read<T>(offset_of(address, sizeof(T)));
  }

  /// Returns the pointer at an address, as it would be after relocation.
  std::uint64_t pointer_at(std::uint64_t address);

  /// Returns the C string at an address, or nothing if it does not end within `max_size` characters
  /// and within its segment.
  std::optional<std::string> string_at(std::uint64_t address, std::uint64_t max_size) const;

private:
  struct Relocation {
    std::uint64_t address;
    std::uint64_t value;
  };

  void read_dynamic_section(const Elf64_Phdr& header);
  std::optional<std::uint64_t> tag(std::int64_t name) const;
  const Segment* segment_at(std::uint64_t address) const;
  std::vector<Relocation> read_relocations() const;

  PagedFile* file_;
  Elf64_Ehdr header_;
  /// The segments are sorted by address.
  std::vector<Segment> segments_;
  std::multimap<std::int64_t, std::uint64_t> tags_;
  /// The relocations are read at their first use, and sorted by address.
  std::optional<std::vector<Relocation>> relocations_;
};

} // namespace syclcache
