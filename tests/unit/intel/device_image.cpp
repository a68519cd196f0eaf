#include "intel/device_image.hpp"
#include "image/spirv.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "unit/binaries.hpp"

#include <cstring>
#include <set>

namespace syclcache::test {

using namespace std::string_literals;

namespace {

using Names = std::vector<std::string>;
using Words = std::vector<std::uint32_t>;

enum : std::uint32_t { EntryPoint = 15, Function = 54, FunctionEnd = 56, Decorate = 71 };
enum : std::uint32_t { KernelModel = 6, BuiltIn = 11, LinkageAttributes = 41 };
enum : std::uint32_t { Export, Import, LinkOnce };

Words with_name(Words words, const std::string& name) {
  const std::size_t start = words.size();
  words.resize(start + name.size() / 4 + 1);
  std::memcpy(&words[start], name.c_str(), name.size() + 1);
  return words;
}

Words linkage(std::uint32_t id, const std::string& name, std::uint32_t type) {
  Words words = with_name({Decorate, id, LinkageAttributes}, name);
  words.push_back(type);
  return words;
}

const std::string& small_module() {
  static const std::string bytes = module_of({with_name({EntryPoint, KernelModel, 1}, "zeta"),
                                              with_name({EntryPoint, KernelModel, 2}, "alpha"),
                                              linkage(1, "zeta", Export),
                                              linkage(3, "helper", Export),
                                              linkage(4, "inlined", LinkOnce),
                                              linkage(5, "wanted", Import),
                                              linkage(6, "_Z13get_global_idj", Import),
                                              linkage(7, "position", Import),
                                              {Decorate, 7, BuiltIn, 28},
                                              {Function, 9, 1, 0, 8},
                                              {FunctionEnd}});
  return bytes;
}

/// As `zstd` writes to a pipe: with no size in the header. Each block repeats one byte.
std::string streamed_frame(std::uint32_t blocks, std::uint32_t block_size) {
  std::string frame = "\x28\xb5\x2f\xfd\x00\x58"s;
  for (std::uint32_t block = 1; block <= blocks; ++block) {
    frame += packed({block_size << 3 | 2 | (block == blocks ? 1 : 0)}).substr(0, 3) + 'x';
  }
  return frame;
}

} // namespace

TEST_CASE("SPIR-V names its kernels, imports and exports") {
  const ImagePointer image = make_device_image({.bytes = small_module()});
  CHECK(image->code.format() == ImageFormat::Spirv);
  CHECK(image->kernels == Names{"alpha", "zeta"});
  CHECK(image->imports == Names{"wanted"});
  CHECK(image->exports == Names{"helper"});
}

TEST_CASE("either set of symbols replaces what the SPIR-V says") {
  const ImagePointer importer =
      make_device_image({.bytes = small_module(),
                         .properties = {{"SYCL/imported symbols", {{"z", 1U}, {"__lib", 1U}}}}});
  CHECK(importer->imports == Names{"__lib", "z"});
  CHECK(importer->exports.empty());
  CHECK(make_device_image({.bytes = small_module(), .properties = {{"SYCL/exported symbols", {}}}})
            ->imports.empty());
}

TEST_CASE("exported functions among the described kernels are not kernels") {
  const ImagePointer image = make_device_image(
      {.bytes = small_module(),
       .kernels = {"zeta", "listed", "helper", "zeta"},
       .properties = {{"SYCL/exported symbols", {{"listed", 1U}, {"zeta", 1U}}}}});
  CHECK(image->kernels == Names{"zeta"});
  CHECK(image->exports == Names{"listed"});
}

TEST_CASE("what a driver may supply is not an import") {
  for (const char* name :
       {"__spirv_BuiltInWorkgroupId", "_Z22__spirv_ControlBarrieriii", "__devicelib_sinf",
        "llvm.genx.simdcf.any", "printf", "_Z3sinf", "_Z12get_local_idj", "_Z11read_imagef",
        "_Z23intel_sub_group_shuffleij", "_ZN4sycl3_V13fooEv", "_ZNK2cl4sycl1fEv", "_ZSt3absf",
        "_Z", "_ZN", "_Z99999999999999999999999x"}) {
    CAPTURE(name);
    CHECK(may_be_built_in(name));
  }
  for (const char* name :
       {"add_offset", "mix", "_Z7outsidei", "_Z6singlef", "_Z9get_valuev", "_ZN3app3sinEf"}) {
    CAPTURE(name);
    CHECK_FALSE(may_be_built_in(name));
  }
}

TEST_CASE("native images and source are recognised") {
  const std::string zebin = zebin_of("");
  for (const std::string& bytes : {zebin, archive_of({{"pad_0", "x"}, {"64.pvc", zebin}})}) {
    const ImagePointer image = make_device_image({.bytes = bytes});
    CHECK(image->code.format() == ImageFormat::Native);
    CHECK(image->target_spec == "spir64_gen");
    CHECK(image->kernels == Names{"k"});
  }
  CHECK(make_device_image({.bytes = "kernel void k() {}\0"s, .format = image_format::source})
            ->code.bytes() == "kernel void k() {}");
}

TEST_CASE("bytes that no driver could take are refused with the cause") {
  using enum image_format;
  const auto [bytes, format, reason] = GENERATE(table<std::string, image_format, std::string>({
      {"", source, "empty"},
      {compress(""), detect, "empty"},
      {"BC\xc0\xde....", native, "LLVM bitcode"},
      {"\x07\x23\x02\x03....", detect, "big-endian"},
      {"kernel void k() {}\n", detect, "give its format as source"},
      {"\x01\x02\x03", detect, "starts with the bytes 010203"},
      {"kernel void k() {}", spirv, "given as spirv, but it is text"},
      {"kernel void k() {}", native, "given as native, but it is text"},
      {"k\0e\0r\0"s, source, "given as source, but it is binary"},
      {small_module(), native, "given as native, but it is SPIR-V"},
      {small_module(), source, "given as source, but it is SPIR-V"},
      {zebin_of(""), spirv, "given as spirv, but it is a native binary"},
      {small_module().substr(0, small_module().size() - 4), detect, "cut short"},
      {small_module().substr(0, small_module().size() - 8), detect, "cut short"},
      {compress(compress(small_module())), detect, "compressed twice"},
      {archive_of({{"generic_ir", zebin_of("")}}), detect, "no binary for a device"},
      {"!<arch>\n" + std::string(60, '9'), detect, "damaged header"},
      {zebin_of(packed({8, 400, 6})), detect, "past the end"},
  }));
  CHECK_THROWS_WITH(make_device_image({.bytes = bytes, .format = format}), contains(reason));
}

TEST_CASE("a description that contradicts itself is refused") {
  const std::string zebin = zebin_of("");
  CHECK_THROWS_WITH(make_device_image({.bytes = zebin, .target_spec = "nvptx64"}),
                    contains("not 'nvptx64'"));
  CHECK_THROWS_WITH(make_device_image({.bytes = zebin,
                                       .properties = {{"SYCL/device requirements",
                                                       {{"compile_target", "intel_gpu_pvc"s}}}},
                                       .target_spec = "spir64_x86_64"}),
                    contains("contradicts"));
  CHECK_THROWS_WITH(make_device_image({.bytes = zebin, .kernels = {""}}), contains("kernel"));
  CHECK_THROWS_WITH(make_device_image({.bytes = zebin, .link_options = "-a\0-b"s}),
                    contains("NUL"));
}

TEST_CASE("any damage to an image is a format error or goes unnoticed") {
  const std::string zebin = zebin_of(note_of(ip_version_note, 0x030f0007));
  const std::string wholes[] = {small_module(), compress(small_module()), zebin,
                                archive_of({{"64.pvc", zebin}, {"64.dg1", zebin}})};
  const std::string& whole = wholes[GENERATE(0, 1, 2, 3)];
  const auto is_refused = [](const std::string& bytes) {
    try {
      return make_device_image({.bytes = bytes}) == nullptr;
    } catch (const FormatError&) {
      return true;
    }
  };
  std::size_t refusals = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(~flipped[at]);
    refusals += (is_refused(flipped) ? 1 : 0) + (is_refused(whole.substr(0, at)) ? 1 : 0);
  }
  CHECK(refusals > whole.size() / 2);
}

TEST_CASE("a frame gets no memory for a size that it merely claims") {
  const std::uint64_t claim = std::uint64_t{1} << 60;
  CHECK_THROWS_AS(decompress(concat("\x28\xb5\x2f\xfd\xc0\x08", bytes_of(claim)), claim),
                  FormatError);
  const std::string far_larger_than_its_frame(1'000'000, 'x');
  CHECK(decompress(compress(far_larger_than_its_frame), 1'000'000) == far_larger_than_its_frame);
}

TEST_CASE("frames are decompressed up to a limit, whether or not they record their size") {
  CHECK(decompress(streamed_frame(5, 100'000), 500'000) == std::string(500'000, 'x'));
  CHECK_THROWS_WITH(decompress(streamed_frame(5, 100'000), 499'999), contains("at most"));
  CHECK(decompress(compress("ab") + compress("cde"), 5) == "abcde");
  CHECK_THROWS_WITH(decompress(compress("ab") + compress("cde"), 4), contains("at most"));
  CHECK_THROWS_WITH(decompress(compress("abc"), 2), contains("at most"));
  CHECK_THROWS_AS(decompress(compress("abc") + "junk", 100), FormatError);
  const std::string frame = compress(small_module());
  for (std::size_t size = 0; size < frame.size(); ++size) {
    CHECK_THROWS_AS(decompress(frame.substr(0, size), 10'000), FormatError);
  }
  const std::string claims_a_terabyte =
      "\x28\xb5\x2f\xfd\xe0" + packed<std::uint64_t>({1ULL << 40});
  CHECK_THROWS_WITH(make_device_image({.bytes = claims_a_terabyte}), contains("at most"));
}

TEST_CASE("the identity ignores the address, the label and the compression") {
  std::string buffer = small_module();
  const ImagePointer image = make_device_image({.bytes = buffer});
  buffer.assign(buffer.size(), '\0');
  CHECK(image->code.bytes() == small_module());
  CHECK(image->identity.hex().starts_with(image->label));

  const ImagePointer other = make_device_image({.bytes = compress(small_module()),
                                                .format = image_format::spirv,
                                                .kernels = {"zeta", "alpha"},
                                                .target_spec = "spir64",
                                                .label = "mine"});
  CHECK(other->identity == image->identity);
  CHECK(other->label == "mine");
}

TEST_CASE("all else changes the identity") {
  const std::string zebin = zebin_of("");
  const std::string cpu_object = elf_of(ET_DYN, EM_X86_64, {});
  const std::vector<image_description> descriptions{
      {.bytes = small_module()},
      {.bytes = zebin},
      {.bytes = cpu_object},
      {.bytes = cpu_object, .target_spec = "spir64_x86_64"},
      {.bytes = small_module(), .kernels = {"zeta"}},
      {.bytes = small_module(), .compile_options = "-O0"},
      {.bytes = small_module(), .link_options = "-O0"},
      {.bytes = small_module(), .properties = {{"s", {}}}},
      {.bytes = small_module(), .properties = {{"s", {{"p", 1U}}}}},
      {.bytes = small_module(), .properties = {{"s", {{"p", 2U}}}}},
      {.bytes = small_module(), .properties = {{"s", {{"q", 1U}}}}},
      {.bytes = small_module(), .properties = {{"t", {{"p", 1U}}}}},
      {.bytes = small_module(), .properties = {{"s", {{"p", packed({1})}}}}},
      {.bytes = small_module(), .properties = {{"s", {{"p", packed({1}), 1}}}}},
  };
  std::set<Digest> identities;
  for (const image_description& description : descriptions) {
    identities.insert(make_device_image(description)->identity);
  }
  CHECK(identities.size() == descriptions.size());
}

} // namespace syclcache::test
