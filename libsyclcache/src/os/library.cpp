#include "os/library.hpp"

#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include <elf.h>
#include <link.h>

namespace syclcache::os {
namespace {

using Segments = std::span<const Elf64_Phdr>;

/// Returns `size` bytes of a segment, from memory or from the file.
using SegmentReader =
    std::function<std::string(const Elf64_Phdr&, std::uint64_t offset, std::size_t size)>;

constexpr std::size_t max_notes_size = std::size_t{64} << 10;

std::string find_build_id_note(std::string_view notes, std::size_t alignment) {
  ByteReader reader(notes);
  const auto take_padded = [&](std::size_t size) {
    const std::string_view bytes = reader.take(size);
    const std::size_t position = notes.size() - reader.remaining();
    reader.skip(std::min((alignment - position % alignment) % alignment, reader.remaining()));
    return bytes;
  };
  while (reader.remaining() >= sizeof(Elf64_Nhdr)) {
    const auto header = reader.read<Elf64_Nhdr>();
    const std::string_view owner = take_padded(header.n_namesz);
    const std::string_view value = take_padded(header.n_descsz);
    if (header.n_type == NT_GNU_BUILD_ID && owner == std::string_view("GNU", sizeof "GNU")) {
      return to_hex(value);
    }
  }
  return {};
}

/// Intel's CPU runtime has no build id, and is too large to read at every start. The code's exact
/// size and samples from all over it change with any rebuild that moves a function, because calls
/// hold distances. Only code is sampled: installers such as conda rewrite paths in the data.
std::string fingerprint(Segments segments, const SegmentReader& read) {
  constexpr std::uint64_t sample_count = 16;
  constexpr std::uint64_t sample_size = 1024;
  std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  const auto mix = [&hash](std::string_view bytes) {
    for (const char byte : bytes) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    }
  };
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X)) {
      continue;
    }
    mix(bytes_of(segment.p_filesz));
    const std::uint64_t stride = std::max(segment.p_filesz / sample_count, sample_size);
    // The start may hold the ELF header and the symbol names, which installers rewrite too.
    for (std::uint64_t end = segment.p_filesz; end > stride; end -= stride) {
      mix(read(segment, end - sample_size, sample_size));
    }
  }
  return "code-" + to_hex(bytes_of(hash));
}

std::string build_id(Segments segments, const SegmentReader& read) {
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_NOTE && segment.p_filesz <= max_notes_size) {
      std::string id =
          find_build_id_note(read(segment, 0, segment.p_filesz), segment.p_align == 8 ? 8 : 4);
      if (!id.empty()) {
        return id;
      }
    }
  }
  return fingerprint(segments, read);
}

using Matcher = std::function<bool(const dl_phdr_info&)>;

std::optional<LoadedLibrary> find_library(const Matcher& matches) {
  struct Search {
    const Matcher& matches;
    std::optional<dl_phdr_info> found;
  } search{matches};
  // The loader holds its lock during the walk, so nothing that can throw is done there.
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* context) {
        auto& state = *static_cast<Search*>(context);
        if (state.matches(*library)) {
          state.found = *library;
        }
        return state.found ? 1 : 0;
      },
      &search);
  if (!search.found) {
    return std::nullopt;
  }
  const dl_phdr_info& library = *search.found;
  const auto read = [&](const Elf64_Phdr& segment, std::uint64_t offset, std::size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    return std::string(reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr + offset),
                       size);
  };
  return LoadedLibrary{library.dlpi_name, build_id({library.dlpi_phdr, library.dlpi_phnum}, read)};
}

bool is_named(const dl_phdr_info& library, std::string_view prefix) {
  const std::string_view path = library.dlpi_name;
  return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

} // namespace

std::optional<LoadedLibrary> library_containing(const void* address) {
  return find_library([address](const dl_phdr_info& library) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - library.dlpi_addr;
    return std::any_of(library.dlpi_phdr, library.dlpi_phdr + library.dlpi_phnum,
                       [offset](const Elf64_Phdr& segment) {
                         return segment.p_type == PT_LOAD &&
                                offset - segment.p_vaddr < segment.p_memsz;
                       });
  });
}

std::optional<LoadedLibrary> library_named(std::string_view prefix) {
  return find_library([prefix](const dl_phdr_info& library) { return is_named(library, prefix); });
}

std::vector<std::string> build_ids_of_libraries(std::string_view prefix) {
  std::set<std::string> ids;
  for (int index = 0;; ++index) {
    int earlier = 0;
    const auto found = find_library([&](const dl_phdr_info& library) {
      return is_named(library, prefix) && earlier++ == index;
    });
    if (!found) {
      return {ids.begin(), ids.end()};
    }
    ids.insert(found->build_id);
  }
}

std::string build_id_of_file(const std::string& path) {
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
  if (!bytes_of(header.e_ident).starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw FormatError(path + " is not a 64-bit ELF file");
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  const std::string table = read_at(header.e_phoff, segments.size() * sizeof(Elf64_Phdr));
  ByteReader reader(table);
  for (Elf64_Phdr& segment : segments) {
    segment = reader.read<Elf64_Phdr>();
  }
  return build_id(segments, [&](const Elf64_Phdr& segment, std::uint64_t offset, std::size_t size) {
    return read_at(segment.p_offset + offset, size);
  });
}

} // namespace syclcache::os
