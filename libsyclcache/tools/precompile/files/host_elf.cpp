#include "precompile/files/host_elf.hpp"

#include "os/elf.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>

namespace syclcache {
namespace {

/// Real files have a few dozen entries, and build systems write search paths of tens of kilobytes.
constexpr std::size_t max_dynamic_entries = 4096;
constexpr std::uint64_t max_search_path_size = std::uint64_t{1} << 20;
constexpr std::uint64_t max_library_name_size = 4096;

void check_file_reaches(const PagedFile& file, std::uint64_t offset, std::uint64_t size,
                        std::string_view what) {
  if (offset > file.size() || size > file.size() - offset) {
    throw FormatError(concat("it ends after ", file.size(), " bytes, before ", what));
  }
}

} // namespace

bool is_host_elf(std::string_view start) {
  if (start.size() < sizeof(Elf64_Ehdr) || !os::is_elf(start)) {
    return false;
  }
  const auto header = ByteReader(start).read<Elf64_Ehdr>();
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
         header.e_machine == EM_X86_64 && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

HostElf::HostElf(PagedFile& file) : file_(&file), header_(file.read<Elf64_Ehdr>(0)) {
  if (header_.e_phentsize != sizeof(Elf64_Phdr)) {
    throw FormatError("its program headers have the wrong size");
  }
  check_file_reaches(file, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr),
                     "its program headers do");
  std::vector<Elf64_Phdr> loads;
  std::optional<Elf64_Phdr> dynamic;
  for (std::size_t index = 0; index < header_.e_phnum; ++index) {
    const auto part = file.read<Elf64_Phdr>(header_.e_phoff + index * sizeof(Elf64_Phdr));
    if (part.p_type == PT_LOAD && part.p_filesz > 0) {
      check_file_reaches(file, part.p_offset, part.p_filesz, "its segments do");
      loads.push_back(part);
    } else if (part.p_type == PT_DYNAMIC) {
      dynamic = part;
    }
  }
  if (dynamic) {
    read_dynamic_section(*dynamic);
  }
  const bool relocates_text = tag(DT_TEXTREL) || (tag(DT_FLAGS).value_or(0) & DF_TEXTREL) != 0;
  std::uint64_t total = 0;
  for (const Elf64_Phdr& load : loads) {
    total += load.p_filesz;
    if (total / 2 > file.size() || load.p_vaddr + load.p_filesz < load.p_vaddr) {
      throw FormatError("its segments overlap");
    }
    segments_.push_back(
        {load.p_vaddr, load.p_offset, load.p_filesz,
         header_.e_type == ET_EXEC || relocates_text || (load.p_flags & PF_W) != 0});
  }
  std::ranges::sort(segments_, {}, &Segment::address);
}

void HostElf::read_dynamic_section(const Elf64_Phdr& header) {
  for (std::size_t index = 0; index < header.p_filesz / sizeof(Elf64_Dyn); ++index) {
    const auto entry = file_->read<Elf64_Dyn>(header.p_offset + index * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_NULL) {
      return;
    }
    if (index == max_dynamic_entries) {
      throw FormatError(concat("its dynamic section has over ", max_dynamic_entries, " entries"));
    }
    tags_.emplace(entry.d_tag, entry.d_un.d_val);
  }
}

std::optional<std::uint64_t> HostElf::tag(std::int64_t name) const {
  const auto [first, end] = tags_.equal_range(name);
  return first == end ? std::nullopt : std::optional(std::prev(end)->second);
}

void HostElf::check_is_whole() const {
  if (header_.e_shoff != 0 && header_.e_shnum != 0) {
    check_file_reaches(*file_, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr),
                       "its section headers do");
  }
}

LibraryNeeds HostElf::library_needs() const {
  const auto text_at = [&](std::uint64_t position, std::uint64_t max_size) {
    auto text = string_at(tag(DT_STRTAB).value_or(0) + position, max_size);
    if (!text) {
      throw FormatError("a name in its dynamic section has no end");
    }
    return std::move(*text);
  };
  LibraryNeeds needs;
  for (auto [entry, end] = tags_.equal_range(DT_NEEDED); entry != end; ++entry) {
    needs.needed.push_back(text_at(entry->second, max_library_name_size));
  }
  if (const auto position = tag(DT_SONAME)) {
    needs.soname = text_at(*position, max_library_name_size);
  }
  if (const auto position = tag(DT_RUNPATH)) {
    needs.runpath = text_at(*position, max_search_path_size);
  } else if (const auto older = tag(DT_RPATH)) {
    needs.rpath = text_at(*older, max_search_path_size);
  }
  needs.uses_default_folders = (tag(DT_FLAGS_1).value_or(0) & DF_1_NODEFLIB) == 0;
  return needs;
}

std::string HostElf::comments() const {
  constexpr std::uint64_t max_size = std::uint64_t{64} << 10;
  const std::string wanted = concat(".comment", '\0');
  const auto section_at = [this](std::size_t index) {
    return file_->read<Elf64_Shdr>(header_.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < header_.e_shnum; ++index) {
    const Elf64_Shdr section = section_at(index);
    const Elf64_Shdr names = section_at(header_.e_shstrndx);
    if (section.sh_name + wanted.size() <= names.sh_size &&
        file_->bytes_at(names.sh_offset + section.sh_name, wanted.size()) == wanted) {
      return file_->bytes_at(section.sh_offset, std::min(section.sh_size, max_size));
    }
  }
  return {};
}

bool HostElf::may_have_dynamic_symbol(std::string_view name) const {
  constexpr std::uint64_t step = std::uint64_t{64} << 10;
  const std::uint64_t size = tag(DT_STRSZ).value_or(0);
  const std::uint64_t start = size == 0 ? 0 : offset_of(tag(DT_STRTAB).value_or(0), size);
  // Linkers let one name be the tail of another, so only its end is marked.
  const std::string wanted = concat(name, '\0');
  for (std::uint64_t done = 0; done < size; done += step) {
    const std::string part =
        file_->bytes_at(start + done, std::min(step + wanted.size(), size - done));
    if (::memmem(part.data(), part.size(), wanted.data(), wanted.size()) != nullptr) {
      return true;
    }
  }
  return false;
}

const HostElf::Segment* HostElf::segment_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(segments_, address, {}, &Segment::address);
  if (after == segments_.begin()) {
    return nullptr;
  }
  const Segment& segment = *std::prev(after);
  return address - segment.address < segment.size ? &segment : nullptr;
}

bool HostElf::contains(std::uint64_t address, std::uint64_t size) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr && size <= segment->size - (address - segment->address);
}

std::uint64_t HostElf::offset_of(std::uint64_t address, std::uint64_t size) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr || size > segment->size - (address - segment->address)) {
    throw FormatError("an address or a size points outside the file");
  }
  return segment->offset + (address - segment->address);
}

std::vector<HostElf::Relocation> HostElf::read_relocations() const {
  const std::uint64_t size = tag(DT_RELASZ).value_or(0);
  const std::uint64_t start = size == 0 ? 0 : offset_of(tag(DT_RELA).value_or(0), size);
  std::vector<Relocation> relocations;
  relocations.reserve(size / sizeof(Elf64_Rela));
  for (std::uint64_t index = 0; index < size / sizeof(Elf64_Rela); ++index) {
    const auto record = file_->read<Elf64_Rela>(start + index * sizeof(Elf64_Rela));
    if (ELF64_R_TYPE(record.r_info) == R_X86_64_RELATIVE) {
      relocations.push_back({record.r_offset, static_cast<std::uint64_t>(record.r_addend)});
    }
  }
  if (!std::ranges::is_sorted(relocations, {}, &Relocation::address)) {
    std::ranges::sort(relocations, {}, &Relocation::address);
  }
  return relocations;
}

std::uint64_t HostElf::pointer_at(std::uint64_t address) {
  if (!relocations_) {
    relocations_ = read_relocations();
  }
  // lld leaves zeros where a record has the value. Packed relocations leave the value in place.
  const auto found = std::ranges::lower_bound(*relocations_, address, {}, &Relocation::address);
  return found != relocations_->end() && found->address == address ? found->value
                                                                   : read<std::uint64_t>(address);
}

std::optional<std::string> HostElf::string_at(std::uint64_t address, std::uint64_t max_size) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr) {
    return std::nullopt;
  }
  const std::uint64_t position = address - segment->address;
  const std::uint64_t room = std::min(segment->size - position, max_size + 1);
  std::string text;
  while (text.size() < room) {
    const std::string_view piece =
        file_->piece_at(segment->offset + position + text.size()).substr(0, room - text.size());
    const std::size_t end = piece.find('\0');
    text += piece.substr(0, end);
    if (end != std::string_view::npos) {
      return text;
    }
  }
  return std::nullopt;
}

} // namespace syclcache
