#include "intel/zebin.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdint>

#include <ar.h>
#include <elf.h>

namespace syclcache {
namespace {

constexpr Elf64_Half machine_intel_gpu = 205;
constexpr Elf64_Half type_early_zebin = 0xff12;
constexpr Elf64_Half type_object_container = 0xff02;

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

/// A section whose contents are known to lie inside the binary.
struct GpuSection : os::ElfSection {
  std::string_view data;
};

/// A parsed binary. It has no sections if it is in neither of the two formats.
struct GpuBinary {
  bool is_container = false;
  std::vector<GpuSection> sections;
  std::string_view section_names;
};

/// Says whether the container of a compiled object, which has no machine code, counts as a binary.
enum class Objects { Ignore, Read };

GpuBinary parse_gpu_binary(std::string_view bytes, Objects objects = Objects::Ignore) {
  if (bytes.size() < EI_NIDENT || !os::is_elf(bytes)) {
    return {};
  }
  const os::ElfFile elf(bytes);
  const auto [type, machine] = elf.header().kind;
  const bool is_object =
      objects == Objects::Read && type == type_object_container && machine != EM_X86_64;
  GpuBinary binary{.is_container = is_object || type == opencl_container_type};
  if (!is_object && !starts_as_gpu_binary(bytes)) {
    return binary;
  }
  if (!elf.header().has_standard_section_headers) {
    throw FormatError("the binary's section headers have a wrong size");
  }
  for (const os::ElfSection& section : elf.sections()) {
    binary.sections.push_back({section, section.has_contents() ? elf.contents(section) : ""});
  }
  if (elf.header().names_index < binary.sections.size()) {
    binary.section_names = binary.sections[elf.header().names_index].data;
  }
  return binary;
}

/// Returns the section of names from this section's name onwards, which takes no search for a NUL.
std::string_view name_and_rest(const GpuBinary& binary, const GpuSection& section) {
  return binary.section_names.substr(
      std::min<std::size_t>(section.name_offset, binary.section_names.size()));
}

/// Returns the section of this type and name, or null.
const GpuSection* find_section(const GpuBinary& binary, Elf64_Word type, std::string_view name) {
  const std::string terminated = std::string(name) + '\0';
  const auto found = std::ranges::find_if(binary.sections, [&](const GpuSection& section) {
    return section.type == type && name_and_rest(binary, section).starts_with(terminated);
  });
  return found != binary.sections.end() ? &*found : nullptr;
}

bool is_embedded_ir(const GpuBinary& binary, const GpuSection& section) {
  return section.type == spirv_section ||
         (binary.is_container && section.type == container_llvm_section);
}

bool holds_no_source(const GpuBinary& binary, const GpuSection& section) {
  const std::string_view name = name_and_rest(binary, section);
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
  for (const GpuSection& section : binary.sections) {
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

struct PatchTokenHeader {
  std::uint32_t magic, version, core_family, pointer_size, kernel_count, stepping, patches_size;
};

std::vector<std::string> patch_token_kernel_names(std::string_view code) {
  struct KernelHeader {
    std::uint32_t checksum, hash[2], name_size, patches_size, heap_sizes[4], unpadded_size;
  };
  std::vector<std::string> names;
  if (!code.starts_with(patch_token_magic)) {
    return names;
  }
  ByteReader reader(code);
  const auto program = reader.read<PatchTokenHeader>();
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

void read_notes(const GpuBinary& binary, BinaryContents& contents) {
  constexpr Elf64_Word product_family_note = 1;
  constexpr Elf64_Word info_version_note = 4;
  constexpr Elf64_Word ip_version_note = 6;
  // Other note sections need not be well formed.
  const GpuSection* notes = find_section(binary, SHT_NOTE, ".note.intelgt.compat");
  for (os::ElfNoteReader reader(notes != nullptr ? notes->data : ""); !reader.at_end();) {
    const auto [type, owner, bytes] = reader.read();
    ByteReader value(bytes);
    if (owner.substr(0, owner.find('\0')) != "IntelGT") {
      continue;
    }
    if (type == product_family_note) {
      contents.target.product_family = value.read<std::uint32_t>();
    } else if (type == ip_version_note) {
      contents.target.ip_version = value.read<std::uint32_t>();
    } else if (type == info_version_note && bytes.starts_with("1.")) {
      const std::string_view minor = bytes.substr(0, bytes.find('\0')).substr(2);
      contents.info_version = static_cast<std::uint32_t>(parse_unsigned(minor).value_or(0));
    }
  }
}

std::string_view options_in(const GpuBinary& binary) {
  using namespace std::string_view_literals;
  for (const GpuSection& section : binary.sections) {
    const std::string_view name = name_and_rest(binary, section);
    if (binary.is_container
            ? section.type == container_options_section
            : section.type == zebin_misc_section && name.starts_with(".misc.buildOptions\0"sv)) {
      return section.data;
    }
  }
  return {};
}

/// Like the driver, this takes two lists of unequal length for none.
std::map<std::uint32_t, std::uint64_t> constants_in(const GpuBinary& zebin) {
  const GpuSection* ids = find_section(zebin, zebin_misc_section, ".misc.specConstantsIds");
  const GpuSection* values = find_section(zebin, zebin_misc_section, ".misc.specConstantsValues");
  std::map<std::uint32_t, std::uint64_t> constants;
  if (ids == nullptr || values == nullptr ||
      ids->data.size() / sizeof(std::uint32_t) != values->data.size() / sizeof(std::uint64_t)) {
    return constants;
  }
  ByteReader next_id(ids->data);
  for (ByteReader next_value(values->data); next_value.remaining() >= sizeof(std::uint64_t);) {
    constants[next_id.read<std::uint32_t>()] = next_value.read<std::uint64_t>();
  }
  return constants;
}

void blank_embedded_ir(std::span<char> binary, Objects objects) {
  const GpuBinary parsed = parse_gpu_binary({binary.data(), binary.size()}, objects);
  for (const GpuSection& section : parsed.sections) {
    if (is_embedded_ir(parsed, section)) {
      std::fill_n(binary.begin() + (section.data.data() - binary.data()), section.data.size(), 0);
      bytes_of(Elf64_Word{SHT_NULL}).copy(&binary[section.type_offset], sizeof(Elf64_Word));
    }
  }
}

} // namespace

bool starts_as_gpu_binary(std::string_view start) {
  const auto [type, machine] = os::elf_kind(start).value_or(os::ElfKind{});
  // Intel's CPU runtime gives its binaries the container's type, but other sections.
  return (type == opencl_container_type && machine != EM_X86_64) || type == type_early_zebin ||
         (type == ET_REL && machine == machine_intel_gpu);
}

void drop_embedded_ir(std::span<char> binary) {
  blank_embedded_ir(binary, Objects::Ignore);
}

Buffer without_embedded_ir(std::string_view binary) {
  Buffer copy(binary);
  for (const ArchiveMember& member :
       is_archive(binary) ? members_of_archive(binary) : std::vector{ArchiveMember{"", binary}}) {
    const auto offset = static_cast<std::size_t>(member.bytes.data() - binary.data());
    blank_embedded_ir(copy.span().subspan(offset, member.bytes.size()), Objects::Read);
  }
  return copy;
}

bool is_machine_code_without_its_ir(std::string_view binary) {
  const GpuBinary parsed = parse_gpu_binary(binary);
  const auto is_code = [](const GpuSection& section) {
    return section.type == container_code_section || section.type == zebin_info_section;
  };
  return std::ranges::any_of(parsed.sections, is_code) &&
         std::ranges::all_of(parsed.sections, [&parsed](const GpuSection& section) {
           return is_embedded_ir(parsed, section) || holds_no_source(parsed, section);
         });
}

std::string_view native_build_options(std::string_view binary) {
  return options_in(parse_gpu_binary(binary));
}

std::vector<std::string> native_kernel_names(std::string_view binary) {
  const GpuBinary parsed = parse_gpu_binary(binary);
  std::vector<std::string> names;
  if (binary.starts_with(patch_token_magic)) {
    // Old drivers cache patch tokens with no container.
    names = patch_token_kernel_names(binary);
  } else if (parsed.is_container) {
    const auto code =
        std::find_if(parsed.sections.begin(), parsed.sections.end(), [](const GpuSection& section) {
          return section.type == container_code_section;
        });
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
  const GpuBinary parsed = parse_gpu_binary(binary);
  const GpuSection* initialised = find_section(parsed, SHT_PROGBITS, ".data.global");
  const GpuSection* zeroed = find_section(parsed, SHT_NOBITS, ".bss.global");
  const std::size_t size = initialised != nullptr ? initialised->size : 0;
  if (zeroed == nullptr) {
    return size;
  }
  const std::size_t alignment = std::max<std::size_t>(zeroed->alignment, 1);
  return size + (alignment - size % alignment) % alignment + zeroed->size;
}

ZebinTarget zebin_target(std::string_view binary) {
  BinaryContents contents;
  read_notes(parse_gpu_binary(binary), contents);
  return contents.target;
}

BinaryContents contents_of_binary(std::string_view binary) {
  const GpuBinary parsed = parse_gpu_binary(binary, Objects::Read);
  BinaryContents contents{.is_zebin = !parsed.is_container && !parsed.sections.empty(),
                          .options = options_in(parsed),
                          .constants = constants_in(parsed)};
  read_notes(parsed, contents);
  for (const GpuSection& section : parsed.sections) {
    if (section.type == spirv_section) {
      contents.spirv = section.data;
    } else if (section.type == zebin_info_section) {
      contents.info = section.data;
    } else if (section.type == container_code_section &&
               section.data.starts_with(patch_token_magic)) {
      contents.core_family = ByteReader(section.data).read<PatchTokenHeader>().core_family;
    }
  }
  return contents;
}

bool is_archive(std::string_view bytes) {
  return bytes.starts_with(ARMAG);
}

// libarchive would do this, but code that runs in other people's processes cannot bring it along.
std::vector<ArchiveMember> members_of_archive(std::string_view archive) {
  std::vector<ArchiveMember> members;
  for (ByteReader reader = ByteReader(archive).skip(SARMAG); !reader.at_end();) {
    const std::string_view header = reader.take(sizeof(ar_hdr));
    const auto size =
        parse_unsigned(trim(header.substr(offsetof(ar_hdr, ar_size), sizeof(ar_hdr::ar_size))));
    if (!size || !header.ends_with(ARFMAG)) {
      throw FormatError("a member of the archive has a damaged header");
    }
    const std::string_view field = trim(header.substr(0, sizeof(ar_hdr::ar_name)));
    const ArchiveMember member{field.substr(0, field.find('/')), reader.take(*size)};
    if (*size % 2 != 0 && !reader.at_end()) {
      reader.skip(1);
    }
    if (os::is_elf(member.bytes)) {
      members.push_back(member);
    }
  }
  return members;
}

std::vector<ArchiveMember> binaries_in_archive(std::string_view archive) {
  std::vector<ArchiveMember> members = members_of_archive(archive);
  std::erase_if(members, [](const ArchiveMember& member) { return member.name == generic_member; });
  return members;
}

} // namespace syclcache
