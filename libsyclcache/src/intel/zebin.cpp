#include "intel/zebin.hpp"

#include "image/c_string.hpp"
#include "os/bytes.hpp"

#include <algorithm>
#include <cstdint>

#include <elf.h>

namespace syclcache {
namespace {

constexpr Elf64_Half machine_intel_gpu = 205;
constexpr Elf64_Half type_early_zebin = 0xff12;
constexpr Elf64_Half type_container = 0xff04;

constexpr Elf64_Word container_llvm_section = 0xff000003;
constexpr Elf64_Word container_code_section = 0xff000005;
constexpr Elf64_Word container_options_section = 0xff000006;
constexpr Elf64_Word container_constant_ids_section = 0xff00000b;
constexpr Elf64_Word container_constant_values_section = 0xff00000c;
constexpr Elf64_Word zebin_info_section = 0xff000011;
constexpr Elf64_Word zebin_profiling_section = 0xff000012;
constexpr Elf64_Word zebin_misc_section = 0xff000014;
/// In both formats.
constexpr Elf64_Word spirv_section = 0xff000009;

/// The compiler puts functions that several kernels share into a kernel of this name.
constexpr std::string_view placeholder_kernel = "Intel_Symbol_Table_Void_Program";

/// Keeps the work linear when many sections claim one long name. Mangled names reach tens of KiB.
constexpr std::size_t name_allowance = std::size_t{1} << 20;

struct Section {
  Elf64_Word type;
  Elf64_Word name_offset;
  /// Where the type lies in the file.
  std::size_t type_offset;
  std::string_view data;
  /// In memory, where a section without data has them too.
  std::size_t size;
  std::size_t alignment;
};

/// Has no sections if the binary is not one of the two formats.
struct GpuBinary {
  bool is_container = false;
  std::vector<Section> sections;
  std::string_view section_names;
};

template <class FileHeader, class SectionHeader>
GpuBinary parse_as(std::string_view bytes) {
  const auto file = ByteReader(bytes).read<FileHeader>();
  GpuBinary binary{.is_container = file.e_type == type_container};
  if (!starts_as_gpu_binary(bytes)) {
    return binary;
  }
  if (file.e_shentsize != sizeof(SectionHeader)) {
    throw FormatError("the binary's section headers have a wrong size");
  }
  ByteReader table = ByteReader(bytes).skip(file.e_shoff);
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const std::size_t offset = bytes.size() - table.remaining();
    const auto section = table.read<SectionHeader>();
    const bool has_data = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS;
    binary.sections.push_back(
        {section.sh_type, section.sh_name, offset + offsetof(SectionHeader, sh_type),
         has_data ? ByteReader(bytes).skip(section.sh_offset).take(section.sh_size)
                  : std::string_view(),
         section.sh_size, section.sh_addralign});
    if (index == file.e_shstrndx) {
      binary.section_names = binary.sections.back().data;
    }
  }
  return binary;
}

GpuBinary parse(std::string_view bytes) {
  if (bytes.size() < EI_NIDENT || !bytes.starts_with(ELFMAG)) {
    return {};
  }
  return bytes[EI_CLASS] == ELFCLASS32 ? parse_as<Elf32_Ehdr, Elf32_Shdr>(bytes)
                                       : parse_as<Elf64_Ehdr, Elf64_Shdr>(bytes);
}

/// Null if there is none of this type and name.
const Section* find_section(const GpuBinary& binary, Elf64_Word type, std::string_view name) {
  const std::string terminated = std::string(name) + '\0';
  const auto found = std::ranges::find_if(binary.sections, [&](const Section& section) {
    return section.type == type && section.name_offset < binary.section_names.size() &&
           binary.section_names.substr(section.name_offset).starts_with(terminated);
  });
  return found != binary.sections.end() ? &*found : nullptr;
}

bool is_embedded_ir(const GpuBinary& binary, const Section& section) {
  return section.type == spirv_section ||
         (binary.is_container && section.type == container_llvm_section);
}

bool holds_no_source(const GpuBinary& binary, const Section& section) {
  const std::string_view name = binary.section_names.substr(
      std::min<std::size_t>(section.name_offset, binary.section_names.size()));
  switch (section.type) {
  case SHT_NULL:
  case SHT_NOBITS:
  case SHT_NOTE:
  case SHT_REL:
  case SHT_RELA:
  case SHT_STRTAB:
  case SHT_SYMTAB:
  case container_options_section:
  case container_constant_ids_section:
  case container_constant_values_section:
  case zebin_info_section:
  case zebin_profiling_section:
  case zebin_misc_section:
    return true;
  case SHT_PROGBITS:
    return name.starts_with(".text") || name.starts_with(".data");
  case container_code_section:
    return section.data.starts_with(patch_token_magic);
  default:
    return false;
  }
}

std::vector<std::string> zebin_kernel_names(const GpuBinary& binary, std::size_t name_budget) {
  constexpr std::string_view prefix = ".text.";
  std::vector<std::string> names;
  for (const Section& section : binary.sections) {
    if (section.type != SHT_PROGBITS) {
      continue;
    }
    const auto name = c_string_at(ByteReader(binary.section_names).skip(section.name_offset));
    if (name.size() > name_budget) {
      throw FormatError("the binary's section names overlap");
    }
    name_budget -= name.size();
    if (name.starts_with(prefix)) {
      names.emplace_back(name.substr(prefix.size()));
    }
  }
  return names;
}

std::vector<std::string> patch_token_kernel_names(std::string_view code) {
  struct ProgramHeader {
    std::uint32_t magic, version, device, pointer_size, kernel_count, stepping, patches_size;
  };
  struct KernelHeader {
    std::uint32_t checksum, hash[2], name_size, patches_size, heap_sizes[4], unpadded_size;
  };
  std::vector<std::string> names;
  if (!code.starts_with(patch_token_magic)) {
    return names;
  }
  ByteReader reader(code);
  const auto program = reader.read<ProgramHeader>();
  reader.skip(program.patches_size);
  for (std::uint32_t index = 0; index < program.kernel_count; ++index) {
    const auto kernel = reader.read<KernelHeader>();
    const std::string_view padded_name = reader.take(kernel.name_size);
    names.emplace_back(padded_name.substr(0, padded_name.find('\0')));
    for (const std::uint32_t size : kernel.heap_sizes) {
      reader.skip(size);
    }
    reader.skip(kernel.patches_size);
  }
  return names;
}

ZebinTarget target_in_notes(std::string_view notes) {
  constexpr Elf64_Word product_family_note = 1;
  constexpr Elf64_Word ip_version_note = 6;
  ByteReader reader(notes);
  const auto take_padded = [&reader](std::size_t size) {
    const std::string_view part = reader.take(size);
    reader.skip(std::min(-size % sizeof(Elf64_Word), reader.remaining()));
    return part;
  };
  ZebinTarget target;
  while (!reader.at_end()) {
    const auto note = reader.read<Elf64_Nhdr>();
    const std::string_view owner = take_padded(note.n_namesz);
    ByteReader value(take_padded(note.n_descsz));
    if (owner.substr(0, owner.find('\0')) != "IntelGT") {
      continue;
    }
    if (note.n_type == product_family_note) {
      target.product_family = value.read<std::uint32_t>();
    } else if (note.n_type == ip_version_note) {
      target.ip_version = value.read<std::uint32_t>();
    }
  }
  return target;
}

} // namespace

bool starts_as_gpu_binary(std::string_view start) {
  if (start.size() < gpu_binary_start_size || !start.starts_with(ELFMAG)) {
    return false;
  }
  ByteReader reader = ByteReader(start).skip(EI_NIDENT);
  const auto type = reader.read<Elf64_Half>();
  const auto machine = reader.read<Elf64_Half>();
  // Intel's CPU runtime gives its binaries the container's type, but other sections.
  return (type == type_container && machine != EM_X86_64) || type == type_early_zebin ||
         (type == ET_REL && machine == machine_intel_gpu);
}

void drop_embedded_ir(std::span<char> binary) {
  const GpuBinary parsed = parse({binary.data(), binary.size()});
  for (const Section& section : parsed.sections) {
    if (is_embedded_ir(parsed, section)) {
      std::fill_n(binary.begin() + (section.data.data() - binary.data()), section.data.size(), 0);
      bytes_of(Elf64_Word{SHT_NULL}).copy(&binary[section.type_offset], sizeof(Elf64_Word));
    }
  }
}

bool is_machine_code_without_its_ir(std::string_view binary) {
  const GpuBinary parsed = parse(binary);
  const auto is_code = [](const Section& section) {
    return section.type == container_code_section || section.type == zebin_info_section;
  };
  return std::ranges::any_of(parsed.sections, is_code) &&
         std::ranges::all_of(parsed.sections, [&parsed](const Section& section) {
           return is_embedded_ir(parsed, section) || holds_no_source(parsed, section);
         });
}

std::string_view native_build_options(std::string_view binary) {
  using namespace std::string_view_literals;
  const GpuBinary parsed = parse(binary);
  for (const Section& section : parsed.sections) {
    const std::string_view name = parsed.section_names.substr(
        std::min<std::size_t>(section.name_offset, parsed.section_names.size()));
    if (parsed.is_container
            ? section.type == container_options_section
            : section.type == zebin_misc_section && name.starts_with(".misc.buildOptions\0"sv)) {
      return section.data;
    }
  }
  return {};
}

std::vector<std::string> native_kernel_names(std::string_view binary) {
  const GpuBinary parsed = parse(binary);
  std::vector<std::string> names;
  if (binary.starts_with(patch_token_magic)) {
    // Old drivers cache patch tokens with no container.
    names = patch_token_kernel_names(binary);
  } else if (parsed.is_container) {
    const auto code =
        std::find_if(parsed.sections.begin(), parsed.sections.end(),
                     [](const Section& section) { return section.type == container_code_section; });
    if (code != parsed.sections.end()) {
      names = patch_token_kernel_names(code->data);
    }
  } else {
    names = zebin_kernel_names(parsed, binary.size() + name_allowance);
  }
  std::erase(names, placeholder_kernel);
  return names;
}

std::size_t zebin_variables_size(std::string_view binary) {
  const GpuBinary parsed = parse(binary);
  const Section* initialised = find_section(parsed, SHT_PROGBITS, ".data.global");
  const Section* zeroed = find_section(parsed, SHT_NOBITS, ".bss.global");
  const std::size_t size = initialised != nullptr ? initialised->size : 0;
  if (zeroed == nullptr) {
    return size;
  }
  const std::size_t alignment = std::max<std::size_t>(zeroed->alignment, 1);
  return size + (alignment - size % alignment) % alignment + zeroed->size;
}

ZebinTarget zebin_target(std::string_view binary) {
  // Other note sections need not be well formed.
  const GpuBinary parsed = parse(binary);
  const Section* notes = find_section(parsed, SHT_NOTE, ".note.intelgt.compat");
  return notes != nullptr ? target_in_notes(notes->data) : ZebinTarget{};
}

} // namespace syclcache
