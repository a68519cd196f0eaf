#pragma once

#include "os/bytes.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include <elf.h>

// Small binaries, put together byte by byte.
namespace syclcache::test {

inline constexpr Elf64_Half intel_gpu = 205;

struct Section {
  std::string name;
  Elf64_Word type;
  std::string data;
};

/// The section headers come last, so a file that is cut short lacks some.
inline std::string elf_of(Elf64_Half type, Elf64_Half machine,
                          const std::vector<Section>& sections) {
  std::string data;
  std::string names(1, '\0');
  std::string table;
  const auto add = [&](std::size_t name, Elf64_Word section_type, const std::string& bytes) {
    table += bytes_of(Elf64_Shdr{.sh_name = static_cast<Elf64_Word>(name),
                                 .sh_type = section_type,
                                 .sh_offset = sizeof(Elf64_Ehdr) + data.size(),
                                 .sh_size = bytes.size()});
    data += bytes;
  };
  for (const Section& section : sections) {
    add(names.size(), section.type, section.data);
    names += section.name + '\0';
  }
  add(0, SHT_STRTAB, names);
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64},
                          .e_type = type,
                          .e_machine = machine,
                          .e_shoff = sizeof(Elf64_Ehdr) + data.size(),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = static_cast<Elf64_Half>(sections.size() + 1),
                          .e_shstrndx = static_cast<Elf64_Half>(sections.size())};
  return std::string(bytes_of(header)) + data + table;
}

/// Each instruction is its opcode and its operands.
inline std::string module_of(const std::vector<std::vector<std::uint32_t>>& instructions) {
  std::string bytes;
  for (const std::uint32_t word : {0x07230203U, 0x00010000U, 0U, 200U, 0U}) {
    bytes += bytes_of(word);
  }
  for (std::vector<std::uint32_t> words : instructions) {
    words[0] |= static_cast<std::uint32_t>(words.size()) << 16;
    for (const std::uint32_t word : words) {
      bytes += bytes_of(word);
    }
  }
  return bytes;
}

template <class Number = std::uint32_t>
std::string packed(std::initializer_list<std::type_identity_t<Number>> numbers) {
  std::string bytes;
  for (const Number number : numbers) {
    bytes += bytes_of(number);
  }
  return bytes;
}

inline constexpr std::uint32_t family_note = 1;
inline constexpr std::uint32_t ip_version_note = 6;

inline std::string note_of(std::uint32_t type, std::uint32_t value) {
  return packed({8, 4, type}) + std::string("IntelGT\0", 8) + packed({value});
}

/// It has the kernel "k".
inline std::string zebin_of(const std::string& notes) {
  return elf_of(ET_REL, intel_gpu,
                {{".text.k", SHT_PROGBITS, "code!"},
                 {".note.intelgt.metrics", SHT_NOTE, "not notes"},
                 {".note.intelgt.compat", SHT_NOTE, notes}});
}

inline std::string archive_of(const std::vector<std::pair<std::string, std::string>>& members) {
  const auto field = [](std::string text, std::size_t width) {
    text.resize(width, ' ');
    return text;
  };
  std::string archive = "!<arch>\n";
  for (const auto& [name, bytes] : members) {
    archive += field(name + '/', 48) + field(std::to_string(bytes.size()), 10) + "`\n";
    archive += bytes;
    archive.append(bytes.size() % 2, '\n');
  }
  return archive;
}

} // namespace syclcache::test
