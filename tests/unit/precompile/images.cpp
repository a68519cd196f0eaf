#include "os/compression.hpp"
#include "precompile/files/loose_files.hpp"
#include "unit/binaries.hpp"
#include "unit/precompile/files.hpp"

namespace syclcache::test {
namespace {

std::vector<FoundImage> images_in(const Scratch& scratch, const std::string& bytes) {
  return read_image_file(scratch.write("file", bytes)).images;
}

std::string with_byte(std::string bytes, std::size_t offset, char value) {
  bytes.at(offset) = value;
  return bytes;
}

} // namespace

TEST_CASE("Both descriptor versions are read, with either kind of entry") {
  const Scratch scratch;
  const std::uint64_t version = GENERATE(2, 3);
  const bool has_new_entries = GENERATE(false, true);
  // Seven old entries are as long as four new ones.
  const std::vector<std::string> names = {"a", "b", "c", "d", "e", "f", "g"};
  const std::string large = empty_spirv(2) + std::string(300'000, '\1');
  const auto images =
      images_in(scratch, ElfWriter()
                             .images({{version, empty_spirv(1), names, has_new_entries},
                                      {version, compress(large), {}, has_new_entries}})
                             .images({{version, "BC\xc0\xde", {"h"}, has_new_entries}})
                             .finish());
  REQUIRE(images.size() == 3);
  CHECK(images[0].name == scratch / "file#0");
  CHECK(images[0].target_spec == "spir64");
  CHECK(images[0].compile_options == "-compile");
  CHECK(images[0].link_options == "-link");
  CHECK(images[0].entries == names);
  CHECK(images[0].read() == empty_spirv(1));
  CHECK(write_property_text(images[0].properties) ==
        write_property_text(
            {{"SYCL/set", {{"number", 7U}, {"bits", "a\x02", 4}, {"string", "words"}}}}));
  CHECK(images[1].kind == PayloadKind::Spirv);
  CHECK(images[1].size == large.size());
  CHECK(images[1].stored_size == compress(large).size());
  CHECK(images[1].read() == large);
  CHECK(images[2].kind == PayloadKind::Bitcode);
}

TEST_CASE("A file that cannot be used is refused with the cause") {
  const Scratch scratch;
  const std::string good = ElfWriter().images({{}}).finish();
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"some text", "not ELF"},
      {"#!/bin/sh\n", "a script"},
      {"BC\xc0\xde", "llvm-spirv"},
      {"!<arch>\n/               0", "a static library"},
      {good.substr(0, 30), "cut short"},
      {good.substr(0, good.size() - 1), "cut short"},
      {empty_spirv() + "\x11", "cut short"},
      {with_byte(good, EI_CLASS, ELFCLASS32), "32-bit"},
      {with_byte(good, offsetof(Elf64_Ehdr, e_machine), EM_S390), "another kind of machine"},
      {with_byte(good, offsetof(Elf64_Ehdr, e_type), ET_REL), "device link"},
      {ElfWriter().images({{.version = 1}}).finish(), "descriptor version 1"},
      {ElfWriter().images({{.version = 4}}).finish(), "descriptor version 4"},
  };
  for (const auto& [bytes, cause] : cases) {
    CHECK_THROWS_WITH(images_in(scratch, bytes), contains(cause));
  }
  CHECK_THROWS_WITH(read_image_file(scratch / "absent"), contains("no such file"));
  CHECK_THROWS_WITH(read_image_file("/dev/null"), contains("not a regular file"));
  CHECK(images_in(scratch, ElfWriter().finish()).empty());
}

TEST_CASE("Damage to any byte gives images or an explanation") {
  const Scratch scratch;
  const std::string good =
      ElfWriter().name(DT_NEEDED, "a").images({{}, {3, compress(empty_spirv())}}).finish();
  const std::string path = scratch.write("file", good);
  std::size_t refused = 0;
  for (std::size_t offset = 0; offset < good.size(); ++offset) {
    flip_byte(path, offset);
    try {
      read_image_file(path);
    } catch (const InvalidValue&) {
      ++refused;
    }
    flip_byte(path, offset);
  }
  CHECK(refused > 100);
}

TEST_CASE("A small file cannot describe a great deal by sharing") {
  const Scratch scratch;
  ElfWriter elf;
  const auto megabyte = elf.bytes(std::string(std::size_t{1} << 20, 'x') + '\0');
  const auto repeat = [&elf](const ElfWriter::Words& record) {
    const auto records = elf.words(record).begin;
    for (int count = 0; count < 200; ++count) {
      elf.descriptor(records, 1);
    }
  };
  SECTION("one payload") {
    repeat(elf.record(2, megabyte, {}, {}));
    CHECK_THROWS_WITH(images_in(scratch, elf.finish()), contains("of stored images"));
  }
  SECTION("the tails of one string") {
    const auto entries =
        elf.words({{}, megabyte.begin, {}, {}, {}, {megabyte.begin.value + 1}, {}, {}});
    repeat(elf.record(2, elf.bytes(empty_spirv()), entries, {}));
    CHECK_THROWS_WITH(images_in(scratch, elf.finish()), contains("of names, options"));
  }
  SECTION("frames that claim a large content") {
    const std::uint64_t size = GENERATE(std::uint64_t{1} << 30, std::uint64_t{1} << 40);
    repeat(elf.record(2, elf.bytes(concat("\x28\xb5\x2f\xfd\xc0\x08", bytes_of(size))), {}, {}));
    CHECK_THROWS_WITH(images_in(scratch, elf.finish()),
                      contains(size >> 40 == 0 ? "64 GiB of decompressed" : "limit is 1 GiB"));
  }
}

TEST_CASE("An image is not read from a file that has been replaced") {
  const Scratch scratch;
  const auto images = images_in(scratch, ElfWriter().images({{}}).finish());
  scratch.write("file", ElfWriter().images({{.payload = empty_spirv(9)}}).finish());
  make_older(scratch / "file", 10);
  CHECK_THROWS_WITH(images.at(0).read(), contains("has changed"));
}

TEST_CASE("A table of bitcode leads to the SPIR-V of the same compilation") {
  const Scratch scratch;
  const auto table = [&](const std::string& name, const std::string& code) {
    return scratch.write(name, concat("[Code|Properties|Symbols]\n", code, "|k_0.prop|k_0.sym\n"));
  };
  scratch.write("k_0.prop", "[SYCL/misc properties]\noptLevel=1|2\n");
  scratch.write("k_0.sym", "one\ntwo\n");
  const std::string bitcode = table("k.table", "k_0.bc");
  make_older(table("k-0a0a0a.table", scratch.write("tmp/old.spv", empty_spirv(1))), 60);
  CHECK_THROWS_WITH(read_image_file(bitcode), contains("Give the k-XXXXXX.table"));

  table("k-b1b1b1.table", scratch / "tmp/new.spv");
  CHECK_THROWS_WITH(read_image_file(bitcode), contains("new.spv, which is not there"));

  scratch.write("tmp/new.spv", empty_spirv(2));
  const auto images = read_image_file(bitcode).images;
  REQUIRE(images.size() == 1);
  CHECK(images[0].read() == empty_spirv(2));
  CHECK(images[0].entries == std::vector<std::string>{"one", "two"});
  CHECK(find_property(images[0].properties, "SYCL/misc properties", "optLevel") != nullptr);

  CHECK(read_image_file(scratch / "k_0.prop").lone_properties.size() == 1);
  scratch.write("k_0.spv", empty_spirv(3));
  CHECK(read_image_file(scratch / "k_0.prop").images.at(0).read() == empty_spirv(3));
}

TEST_CASE("A table cannot describe a great deal by listing one binary again and again") {
  const Scratch scratch;
  // All of its sections share one long name.
  std::vector<Section> sections(100, {"", SHT_PROGBITS, ""});
  sections[0].name = ".text." + std::string(10'000, 'k');
  std::string binary = elf_of(ET_REL, intel_gpu, sections);
  for (std::size_t index = 1; index < sections.size(); ++index) {
    binary.replace(binary.size() - (index + 1) * sizeof(Elf64_Shdr), 4, packed({1}));
  }
  scratch.write("k.bin", binary);
  std::string table = "[Code]\n";
  for (int row = 0; row < 100; ++row) {
    table += "k.bin\n";
  }
  CHECK_THROWS_WITH(read_image_file(scratch.write("k.table", table)), contains("of names"));
}

TEST_CASE("Extraction leaves out a damaged image alone, and overwrites nothing") {
  const Scratch scratch;
  const std::string frame = compress(empty_spirv() + std::string(300'000, '\1'));
  const std::vector<ImageFile> files = {read_image_file(scratch.write(
      "file", ElfWriter().images({{.payload = frame.substr(0, frame.size() - 1)}, {}}).finish()))};
  const Extraction result = extract_images(files, scratch / "out");
  REQUIRE(result.failures.size() == 1);
  CHECK_THAT(result.failures[0], contains("file#0"));
  CHECK(files_under(scratch / "out") == std::vector<std::string>{"0001.prop", "0001.spv"});

  const std::string mine = scratch.write("used/0001.prop", "mine");
  CHECK_THROWS_WITH(extract_images(files, scratch / "used"), contains("exists already"));
  CHECK(files_under(scratch / "used").size() == 1);
  CHECK(read_file(mine) == "mine");
}

} // namespace syclcache::test
