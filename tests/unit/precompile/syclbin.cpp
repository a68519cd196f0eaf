// Reading SYCLBIN files that are made up here. The system tests read those of the compiler.
#include "precompile/files/syclbin.hpp"

#include "unit/binaries.hpp"
#include "unit/precompile/files.hpp"

namespace syclcache::test {
namespace {

/// Where syclbin_of() puts some fields.
enum SyclbinField : std::size_t {
  ContainerVersion = 4,
  ContentMagic = 72,
  ContentVersion = 76,
  ModuleCount = 80,
  FirstIrCount = 144,
};

/// All modules are the same. Each has an image of SPIR-V, and a binary for a GPU.
std::string syclbin_of(const std::string& state, std::uint32_t module_count = 1) {
  using Long = std::uint64_t;
  std::string texts;
  std::string code;
  const auto put = [](std::string& table, const std::string& bytes) {
    table += bytes;
    return packed<Long>({table.size() - bytes.size(), bytes.size()});
  };
  const auto image = [&](const std::string& target, const std::string& bytes) {
    return put(texts, write_property_text({{"SYCLBIN/image", {{"target", target}}}})) +
           put(code, bytes);
  };
  const std::string global = put(texts, concat("[SYCLBIN/global metadata]\n", state, '\n'));
  const std::string module =
      put(texts, concat("[SYCL/kernel names]\nk=1|1\n[SYCL/exported symbols]\nf=1|1\n[SYCL/x]\n",
                        std::string(1000, 'x'), "=1|1\n")) +
      packed({1, 0, 1, 0});
  std::string records;
  for (std::uint32_t index = 0; index < module_count; ++index) {
    records += module;
  }
  records += image("spir64-unknown-unknown", empty_spirv());
  records += image("spir64_gen-unknown-unknown", zebin_of(""));
  const std::string content = concat(packed({0x53594249, 1, module_count, 1, 1, 0}),
                                     packed<Long>({texts.size(), code.size()}), global, records,
                                     texts, std::string((0 - texts.size()) % 8, '\0'), code);
  return concat(packed({0xad10ff10, 1}),
                packed<Long>({72 + content.size(), 32, 40, 0x80006, 0, 0, 72, content.size()}),
                content);
}

std::string with_number(std::string bytes, std::size_t offset, std::uint32_t value) {
  return bytes.replace(offset, sizeof value, bytes_of(value));
}

} // namespace

TEST_CASE("A SYCLBIN file gives its images, each with its module's properties and the state") {
  const Scratch scratch;
  const ImageFile file = read_image_file(scratch.write("any name", syclbin_of("state=1|1")));
  CHECK(file.kind == InputKind::Syclbin);
  REQUIRE(file.images.size() == 2);
  CHECK(file.images[0].read() == empty_spirv());
  CHECK(file.images[0].target_spec == "spir64");
  CHECK(file.images[1].kind == PayloadKind::GpuBinary);
  CHECK(file.images[1].target_spec == "spir64_gen");
  for (const FoundImage& image : file.images) {
    CHECK(image.entries == std::vector<std::string>{"k", "f"});
    CHECK(bundle_state_of(image.properties) == BundleState::Object);
  }

  scratch.write("folder/k.syclbin", syclbin_of("state=1|0"));
  CHECK(read_program(scratch / "folder", {}).files.at(0).images.size() == 2);
}

TEST_CASE("A SYCLBIN file that cannot be used is refused with the cause") {
  const Scratch scratch;
  const std::string good = syclbin_of("state=1|0");
  const std::pair<std::string, std::string> cases[] = {
      {with_number(good, ContainerVersion, 2), "SYCLBIN of version 2"},
      {with_number(good, ContentVersion, 3), "SYCLBIN of version 3"},
      {with_number(good, ContentMagic, 0), "not SYCLBIN"},
      {with_number(good, ModuleCount, UINT32_MAX), "damaged"},
      {with_number(good, FirstIrCount, UINT32_MAX), "damaged"},
      {syclbin_of("state=1|3"), "not the state of a bundle"},
      {syclbin_of("other=1|0"), "does not tell the state"},
      {syclbin_of("state=1|0", 100'000), "which is the limit for this file"},
  };
  for (const auto& [bytes, cause] : cases) {
    CHECK_THROWS_WITH(read_image_file(scratch.write("k.syclbin", bytes)), contains(cause));
  }
  for (std::size_t size = 4; size < good.size(); size += 7) {
    CHECK_THROWS_WITH(read_image_file(scratch.write("k.syclbin", good.substr(0, size))),
                      contains("cut short or damaged"));
  }
}

} // namespace syclcache::test
