#include "image/native_binary.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"
#include "unit/image.hpp"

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
