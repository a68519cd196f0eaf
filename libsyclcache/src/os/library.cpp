#include "os/library.hpp"

#include "os/bytes.hpp"
#include "os/elf.hpp"
#include "os/file.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <functional>
#include <span>

#include <elf.h>
#include <link.h>

namespace syclcache::os {
namespace {

using Segments = std::span<const Elf64_Phdr>;

/// Returns the bytes at an address of the library's own, from memory or from the file.
using AddressReader = std::function<std::string(std::uint64_t address, std::size_t size)>;

constexpr std::size_t max_table_size = std::size_t{64} << 10;
constexpr std::size_t max_name_size = 256;

std::string find_build_id_note(std::string_view notes, std::size_t alignment) {
  for (ElfNoteReader reader(notes, alignment); reader.has_header();) {
    const ElfNote note = reader.read();
    if (note.type == NT_GNU_BUILD_ID && note.owner == std::string_view("GNU", sizeof "GNU")) {
      return to_hex(note.value);
    }
  }
  return {};
}

const Elf64_Phdr* segment_at(Segments segments, std::uint64_t address) {
  const auto found = std::ranges::find_if(segments, [address](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz;
  });
  return found != segments.end() ? &*found : nullptr;
}

/// Fills in the names. `base` is what the loader has added to the library's addresses.
void read_dynamic_table(Library& library, std::string_view table, Segments segments,
                        std::uint64_t base, const AddressReader& read) {
  std::vector<Elf64_Dyn> entries;
  std::uint64_t strings = 0;
  std::size_t strings_size = 0;
  for (ByteReader reader(table); reader.remaining() >= sizeof(Elf64_Dyn);) {
    const Elf64_Dyn& entry = entries.emplace_back(reader.read<Elf64_Dyn>());
    if (entry.d_tag == DT_NULL) {
      break;
    }
    if (entry.d_tag == DT_STRTAB) {
      // The loader relocates this address, unless the table is read-only.
      strings = entry.d_un.d_ptr - (entry.d_un.d_ptr >= base ? base : 0);
    } else if (entry.d_tag == DT_STRSZ) {
      strings_size = entry.d_un.d_val;
    }
  }
  if (base != 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    library.symbol_names = {reinterpret_cast<const char*>(base + strings), strings_size};
  }
  for (const Elf64_Dyn& entry : entries) {
    const std::uint64_t address = strings + entry.d_un.d_val;
    const bool is_name = entry.d_tag == DT_SONAME || entry.d_tag == DT_NEEDED;
    if (const Elf64_Phdr* segment = is_name ? segment_at(segments, address) : nullptr) {
      std::string name =
          read(address, std::min(max_name_size, segment->p_vaddr + segment->p_filesz - address));
      name.resize(std::min(name.find('\0'), name.size()));
      (entry.d_tag == DT_SONAME ? library.name : library.needed.emplace_back()) = std::move(name);
    }
  }
}

Library describe_library(const std::string& path, Segments segments, std::uint64_t base,
                         const AddressReader& read) {
  Library library{.path = path};
  library.name = library.file_name();
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_filesz > max_table_size || segment_at(segments, segment.p_vaddr) == nullptr) {
      continue;
    }
    if (segment.p_type == PT_NOTE && library.build_id.empty()) {
      library.build_id =
          find_build_id_note(read(segment.p_vaddr, segment.p_filesz), segment.p_align == 8 ? 8 : 4);
    } else if (segment.p_type == PT_DYNAMIC) {
      read_dynamic_table(library, read(segment.p_vaddr, segment.p_filesz), segments, base, read);
    }
  }
  return library;
}

Library describe_loaded(const dl_phdr_info& loaded) {
  const Segments segments(loaded.dlpi_phdr, loaded.dlpi_phnum);
  const auto read = [&loaded](std::uint64_t address, std::size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    return std::string(reinterpret_cast<const char*>(loaded.dlpi_addr + address), size);
  };
  Library library = describe_library(loaded.dlpi_name, segments, loaded.dlpi_addr, read);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD) {
      library.start = library.end == 0 ? loaded.dlpi_addr + segment.p_vaddr : library.start;
      library.end = loaded.dlpi_addr + segment.p_vaddr + segment.p_memsz;
    }
  }
  return library;
}

/// Describes the library that holds the address or, if that is null, all of them.
std::vector<Library> describe_all_loaded(const void* address) {
  struct Walk {
    std::uintptr_t address;
    std::vector<Library> libraries;
    std::exception_ptr failure;
  } walk{reinterpret_cast<std::uintptr_t>(address)};
  // The loader holds its lock during the walk. So no library can go away while it is read, and no
  // exception may leave.
  ::dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* context) {
        auto& state = *static_cast<Walk*>(context);
        if (state.address != 0 && segment_at({loaded->dlpi_phdr, loaded->dlpi_phnum},
                                             state.address - loaded->dlpi_addr) == nullptr) {
          return 0;
        }
        try {
          state.libraries.push_back(describe_loaded(*loaded));
        } catch (const FormatError&) { // NOLINT(bugprone-empty-catch): no compiler is so damaged
        } catch (const std::exception&) {
          state.failure = std::current_exception();
        }
        return 0;
      },
      &walk);
  if (walk.failure) {
    std::rethrow_exception(walk.failure);
  }
  return std::move(walk.libraries);
}

/// This is glibc's r_debug_extended, which older headers lack.
struct LinkerNamespace {
  r_debug base;
  /// This member exists from version 2 on.
  const LinkerNamespace* next;
};

/// Returns the dynamic linker's record of the program's own namespace, or null.
const LinkerNamespace* first_namespace() {
  // A program that names _r_debug has a copy, which lacks the later members.
  const link_map* program = _r_debug.r_map;
  for (const Elf64_Dyn* entry = program != nullptr ? program->l_ld : nullptr;
       entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
      return reinterpret_cast<const LinkerNamespace*>(entry->d_un.d_ptr);
    }
  }
  return nullptr;
}

} // namespace

std::vector<Library> loaded_libraries() {
  return describe_all_loaded(nullptr);
}

std::optional<Library> library_holding(const void* code) {
  std::vector<Library> found = describe_all_loaded(code);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::optional<Library> library_named(std::string_view prefix) {
  for (Library& library : loaded_libraries()) {
    if (library.file_name().starts_with(prefix)) {
      return std::move(library);
    }
  }
  return std::nullopt;
}

Library read_library(const std::string& path) {
  const auto file = File::open(path, Links::Follow);
  if (!file) {
    throw_errno("open", path);
  }
  const auto read_at = [&](std::uint64_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    if (file->read_at(bytes, offset) != size) {
      throw FormatError(path + " is cut short");
    }
    return bytes;
  };
  const auto header = ByteReader(read_at(0, sizeof(Elf64_Ehdr))).read<Elf64_Ehdr>();
  if (!is_elf(bytes_of(header.e_ident)) || header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw FormatError(path + " is not a 64-bit ELF file");
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  const std::string table = read_at(header.e_phoff, segments.size() * sizeof(Elf64_Phdr));
  ByteReader reader(table);
  for (Elf64_Phdr& segment : segments) {
    segment = reader.read<Elf64_Phdr>();
  }
  return describe_library(path, segments, 0, [&](std::uint64_t address, std::size_t size) {
    const Elf64_Phdr& segment = *segment_at(segments, address);
    return read_at(segment.p_offset + address - segment.p_vaddr, size);
  });
}

bool has_string(const Library& loaded, std::string_view text) {
  struct Search {
    std::uintptr_t start;
    std::string string;
  } search{loaded.start, concat(text, '\0')};
  return ::dl_iterate_phdr(
             [](dl_phdr_info* library, std::size_t, void* context) {
               const auto& [start, string] = *static_cast<Search*>(context);
               const Segments segments(library->dlpi_phdr, library->dlpi_phnum);
               const auto has_it = [&](const Elf64_Phdr& segment) {
                 const Elf64_Addr address = library->dlpi_addr + segment.p_vaddr;
                 // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives only integers
                 const auto* bytes = reinterpret_cast<const char*>(address);
                 return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
                        ::memmem(bytes, segment.p_filesz, string.data(), string.size()) != nullptr;
               };
               return static_cast<int>(segment_at(segments, start - library->dlpi_addr) !=
                                           nullptr &&
                                       std::ranges::any_of(segments, has_it));
             },
             &search) != 0;
}

bool is_writable_static(const void* address) {
  return ::dl_iterate_phdr(
             [](dl_phdr_info* library, std::size_t, void* context) {
               const std::uintptr_t offset =
                   reinterpret_cast<std::uintptr_t>(*static_cast<const void**>(context)) -
                   library->dlpi_addr;
               bool is_writable = false;
               for (const Elf64_Phdr& segment : Segments(library->dlpi_phdr, library->dlpi_phnum)) {
                 if (offset - segment.p_vaddr >= segment.p_memsz) {
                   continue;
                 }
                 if (segment.p_type == PT_GNU_RELRO) {
                   return 0;
                 }
                 is_writable |= segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0;
               }
               return static_cast<int>(is_writable);
             },
             static_cast<void*>(&address)) != 0;
}

bool is_in_other_namespace(std::string_view prefix) {
  // The walk is only there for the loader's lock, so it ends at its first library.
  return ::dl_iterate_phdr(
             [](dl_phdr_info*, std::size_t, void* context) {
               const LinkerNamespace* space = first_namespace();
               while (space != nullptr && space->base.r_version >= 2 && space->next != nullptr) {
                 space = space->next;
                 for (const link_map* library = space->base.r_map; library != nullptr;
                      library = library->l_next) {
                   const std::string_view path = library->l_name;
                   if (path.substr(path.rfind('/') + 1)
                           .starts_with(*static_cast<std::string_view*>(context))) {
                     return 1;
                   }
                 }
               }
               return -1;
             },
             &prefix) == 1;
}

MemoryMap::MemoryMap() {
  constexpr char path[] = "/proc/self/maps";
  const auto file = File::open(path, Links::Follow);
  if (!file) {
    throw_errno("open", path);
  }
  for (std::size_t count = max_table_size; count == max_table_size;) {
    const std::size_t size = text_.size();
    text_.resize(size + max_table_size);
    count = file->read_at({text_.data() + size, max_table_size}, size);
    text_.resize(size + count);
  }
}

std::string MemoryMap::file_of(const Library& loaded) const {
  // Each line starts with "START-END", and ends with the path and perhaps " (deleted)".
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::size_t dash = line.find('-');
    if (parse_unsigned(line.substr(dash + 1, line.find(' ') - dash - 1), 16) > loaded.start) {
      return std::string(line.substr(std::min(line.find('/'), line.size())));
    }
  }
  return {};
}

} // namespace syclcache::os
