#include "image/native_binary.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"

#include <elf.h>

using namespace syclcache;

namespace {

constexpr Elf64_Word spirv_type = 0xff000009;
constexpr Elf64_Half intel_gpu = 205;

struct Section {
  std::string name;
  Elf64_Word type;
  std::string data;
};

/// The section headers come last, so a file that is cut short lacks some.
std::string elf_of(Elf64_Half type, Elf64_Half machine, const std::vector<Section>& sections) {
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

std::string with_spirv(Elf64_Half type, Elf64_Half machine) {
  return elf_of(type, machine,
                {{".text.first", SHT_PROGBITS, "code"},
                 {".spv", spirv_type, "module"},
                 {".text.Intel_Symbol_Table_Void_Program", SHT_PROGBITS, "functions"},
                 {".data.const", SHT_PROGBITS, "table"},
                 {".text.second", SHT_PROGBITS, "more"}});
}

} // namespace

TEST_CASE("a zebin's kernels are its text sections") {
  CHECK(native_kernel_names(with_spirv(ET_REL, intel_gpu)) ==
        std::vector<std::string>{"first", "second"});
}

TEST_CASE("dropping embedded SPIR-V changes that section alone") {
  const Elf64_Half type = GENERATE(as<Elf64_Half>(), ET_REL, 0xff12, 0xff04);
  const auto make = [type](Elf64_Word section_type, const std::string& data) {
    return elf_of(type, intel_gpu,
                  {{".text.k", SHT_PROGBITS, "code"}, {".spv", section_type, data}});
  };
  std::string binary = make(spirv_type, "module");
  drop_embedded_ir(binary);
  CHECK(binary == make(SHT_NULL, std::string(6, '\0')));
}

TEST_CASE("other drivers' binaries are left alone") {
  const std::string original =
      GENERATE(std::string(), std::string("poclbin and more bytes"), with_spirv(ET_REL, EM_X86_64));
  std::string binary = original;
  drop_embedded_ir(binary);
  CHECK(binary == original);
  CHECK(native_kernel_names(binary).empty());
}

TEST_CASE("a zebin that is cut short is a format error and stays as it is") {
  const std::string whole = with_spirv(ET_REL, intel_gpu);
  for (std::size_t size = EI_NIDENT; size < whole.size(); ++size) {
    std::string binary = whole.substr(0, size);
    CHECK_THROWS_AS(drop_embedded_ir(binary), FormatError);
    CHECK(whole.starts_with(binary));
  }
}

TEST_CASE("a section that lies outside the binary is a format error") {
  std::string binary = elf_of(ET_REL, intel_gpu, {{".spv", spirv_type, "module"}});
  const std::size_t member =
      GENERATE(offsetof(Elf64_Shdr, sh_offset), offsetof(Elf64_Shdr, sh_size));
  binary.replace(binary.size() - 2 * sizeof(Elf64_Shdr) + member, 8, 8, '\xff');
  CHECK_THROWS_AS(drop_embedded_ir(binary), FormatError);
}
