#pragma once

#include "precompile/files/paged_file.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <elf.h>

namespace syclcache {

/// What the dynamic loader is told about an executable's or a library's libraries.
struct LibraryNeeds {
  std::string soname;
  std::vector<std::string> needed;
  /// As they are written. A RUNPATH, even an empty one, switches the RPATH off.
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  /// False after `-z nodefaultlib`.
  bool uses_default_folders = true;
};

/// Whether a file's first bytes are those of an x86-64 executable or shared library.
bool is_host_elf(std::string_view start);

/// An x86-64 executable or library, as it would lie in memory if it were loaded at address 0. Like
/// the loader, it goes by program headers alone. Everything throws FormatError for damage.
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

  /// Never false for a symbol that the file imports or exports.
  bool may_have_dynamic_symbol(std::string_view name) const;

  /// Whether the bytes come from the file, and from one segment.
  bool contains(std::uint64_t address, std::uint64_t size) const;
  std::uint64_t offset_of(std::uint64_t address, std::uint64_t size) const;

  template <class T>
  T read(std::uint64_t address) const {
    return file_->read<T>(offset_of(address, sizeof(T)));
  }

  /// After relocation.
  std::uint64_t pointer_at(std::uint64_t address);

  /// Nothing unless it ends within `max_size` characters and within its segment.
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
  /// Sorted by address.
  std::vector<Segment> segments_;
  std::multimap<std::int64_t, std::uint64_t> tags_;
  /// Sorted by address, and read when the first is needed.
  std::optional<std::vector<Relocation>> relocations_;
};

} // namespace syclcache
