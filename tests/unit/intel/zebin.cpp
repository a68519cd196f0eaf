#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"
#include "unit/binaries.hpp"

#include <elf.h>

namespace syclcache::test {

namespace {

constexpr Elf64_Word spirv_type = 0xff000009;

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

TEST_CASE(
    "a binary passes for machine code only if each of its sections is known to hold no source") {
  const auto zebin_with = [](const std::string& name, Elf64_Word type) {
    return elf_of(
        ET_REL, intel_gpu,
        {{".text.k", SHT_PROGBITS, "code"}, {".ze_info", 0xff000011, "k"}, {name, type, "x"}});
  };
  CHECK(is_machine_code_without_its_ir(zebin_with(".spv", spirv_type)));
  CHECK(is_machine_code_without_its_ir(zebin_with(".data.const", SHT_PROGBITS)));
  CHECK_FALSE(is_machine_code_without_its_ir(zebin_with(".debug_line", SHT_PROGBITS)));
  CHECK_FALSE(is_machine_code_without_its_ir(zebin_with(".visaasm.k", 0xff000013)));
  CHECK_FALSE(is_machine_code_without_its_ir(zebin_with(".future", 0xff000099)));

  const auto container_with = [](Elf64_Word type, const std::string& code) {
    return elf_of(0xff04, 0, {{"code", 0xff000005, code}, {"other", type, "x"}});
  };
  CHECK(is_machine_code_without_its_ir(container_with(spirv_type, "CTNI")));
  CHECK_FALSE(is_machine_code_without_its_ir(container_with(0xff000008, "CTNI")));
  CHECK_FALSE(
      is_machine_code_without_its_ir(container_with(spirv_type, zebin_with(".spv", spirv_type))));
  CHECK_FALSE(is_machine_code_without_its_ir(elf_of(0xff04, 0, {{".spv", spirv_type, "x"}})));
  CHECK_FALSE(is_machine_code_without_its_ir("poclbin and more bytes"));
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

} // namespace syclcache::test
