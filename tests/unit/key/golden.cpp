// tests/golden/keys-v1.txt has the keys that released versions compute. If one of them changes,
// users lose their entries: mend the code, and only ever add to that file. The keys of source have
// a revision since, and must otherwise be the same.
#include "unit/golden.hpp"
#include "cache/candidate.hpp"
#include "image/spirv.hpp"
#include "intel/code_settings.hpp"
#include "intel/targets.hpp"
#include "key/digest.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "unit/binaries.hpp"

namespace syclcache::test {
namespace {

void check_is_golden(const std::string& paragraph) {
  static const std::string golden =
      read_file(concat(paths::source_dir, "/tests/golden/keys-v1.txt"));
  const std::size_t start = golden.find(paragraph.substr(0, paragraph.find('\n') + 1));
  const std::string expected =
      start == std::string::npos ? "" : golden.substr(start, golden.find("\n\n", start) - start);
  CHECK(paragraph == expected);
}

void check_is_golden(std::string_view title, const Key& present) {
  const bool is_of_source =
      std::ranges::any_of(decode_fields(present.encoded()), [](const Field& field) {
        return field.name.ends_with(key_field::image) && field.value.starts_with("source ");
      });
  CHECK(find_field(present.encoded(), key_field::revision).value_or("") ==
        (is_of_source ? "2" : ""));
  const Key key = without_revision(present);
  std::string paragraph = concat('[', title, "]\nkey ", key.digest().hex());
  for (const Field& field : decode_fields(key.encoded())) {
    paragraph += concat("\n  ", printable(field.name), " = '", printable(field.value), '\'');
  }
  check_is_golden(paragraph);
}

/// The byte at each offset is that offset modulo 251.
std::string pattern(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t offset = 0; offset < size; ++offset) {
    bytes[offset] = static_cast<char>(offset % 251);
  }
  return bytes;
}

DeviceIdentity gpu() {
  return {.api = Api::LevelZero,
          .vendor = "Intel(R) Corporation",
          .name = "Intel(R) Data Center GPU Max 1550",
          .id = "0x0bd5",
          .architecture = "12.60.7",
          .features = "f00d",
          .driver_version = "1.15.39122",
          .driver_library = "aaaa",
          .compiler = "bbbb",
          .target = "intel_gpu_pvc"};
}

DeviceIdentity cpu() {
  return {.name = "a processor", .driver_version = "3.1+debian"};
}

BuildRequest source(std::string text, std::string options = "") {
  return {.image = Image::owning(ImageFormat::Source, std::move(text)),
          .options = std::move(options)};
}

/// Its constants are 2, a bool that is true, and 7 and 10, integers that are 42.
BuildRequest spirv(Constants constants = {}) {
  const std::string module = module_of({{71, 11, 1, 2},
                                        {71, 12, 1, 7},
                                        {71, 13, 1, 10},
                                        {20, 1},
                                        {21, 2, 32, 0},
                                        {48, 1, 11},
                                        {50, 2, 12, 42},
                                        {50, 2, 13, 42}});
  return {.image = Image::owning(ImageFormat::Spirv, module),
          .constants = canonical_constants(module, std::move(constants))};
}

BuildRequest compiled(BuildRequest request) {
  request.operation = Operation::Compile;
  return request;
}

} // namespace

TEST_CASE("golden digests, wherever the bytes lie and however they are divided") {
  std::string paragraph = "[digests of the bytes 0, 1 ... 250, 0, 1 ..., by length]";
  // On both sides of each length at which XXH3 changes its method.
  for (const std::size_t size :
       {0,   1,   3,   4,   8,    9,    16,   17,   128,    129,     240,
        241, 255, 256, 257, 1023, 1024, 1025, 4096, 12'345, 262'145, 1'100'000}) {
    CAPTURE(size);
    const std::string bytes = pattern(size);
    const Digest digest = Digest::of(bytes);
    paragraph += concat("\n  ", size, ' ', digest.hex());

    const std::string shifted = "..." + bytes;
    CHECK(Image::borrowing(ImageFormat::Spirv, std::string_view(shifted).substr(3)).digest() ==
          digest);
    Digester digester;
    for (std::size_t offset = 0, piece = 1; offset < size; offset += piece, piece = 3 * piece + 1) {
      digester.add(std::string_view(bytes).substr(offset, piece));
    }
    CHECK(digester.take() == digest);
  }
  check_is_golden(paragraph);
}

TEST_CASE("golden keys of source") {
  const std::string text = "kernel void k() {}";
  check_is_golden("source on a GPU", make_key(source(text), gpu()));
  check_is_golden("source on a device of which little is known", make_key(source(text), cpu()));
  check_is_golden(
      "options",
      make_key(source(text, " -O2  -DA=\"x  y\" -DB='\"  '  -DC=a\\  b  -DD=\xc3\xa9 "), cpu()));
}

TEST_CASE("golden keys of source with headers") {
  const Scratch scratch;
  scratch.write("golden_a.h", "int in_the_working_folder;\n");
  scratch.write("first/golden_a.h", "#include \"below/golden_b.h\"\n");
  scratch.write("first/below/golden_b.h", "#include \"../golden_c.h\"\n");
  scratch.write("first/golden_c.h", "int c;\n");
  scratch.write("second/golden_a.h", "int shadowed;\n");
  scratch.write("second/golden_forced.h", "int forced;\n");
  const auto key_with = [&](const std::string& options, const std::vector<Header>& embedded = {}) {
    BuildRequest request = source("#include <golden_a.h>\n#include \"golden_absent.h\"\n", options);
    request.working_folder = scratch / "";
    track_headers(request, embedded);
    return make_key(request, cpu());
  };
  check_is_golden("headers", key_with(concat("-I ", scratch / "first",
                                             " -isystem \"second\" -include golden_forced.h -DA")));
  check_is_golden("headers whose paths get into the code", key_with("-g -I second"));
  check_is_golden("embedded headers",
                  key_with("", {{"sub/golden_e.h", Image::owning(ImageFormat::Source, "int e;")}}));
}

TEST_CASE("golden keys of SPIR-V and of links") {
  const Constants constants = {
      {10, packed({1})}, {7, packed({42})}, {2, std::string(1, '\0')}, {UINT32_MAX, "\xff"}};
  check_is_golden("SPIR-V", make_key(spirv(), gpu()));
  check_is_golden("SPIR-V", make_key(spirv({{2, "\x05"}, {7, packed({42})}}), gpu()));
  check_is_golden("SPIR-V with constants", make_key(spirv(constants), gpu()));

  const BuildRequest object =
      compiled({.image = Image::owning(ImageFormat::Native, pattern(5000))});
  const BuildRequest library{.operation = Operation::Link,
                             .options = "-create-library",
                             .inputs = {object, compiled(source("int f();", "-DF"))}};
  check_is_golden("a link with a library",
                  make_key({.operation = Operation::Link,
                            .options = "-cl-fast-relaxed-math",
                            .inputs = {compiled(spirv(constants)), library}},
                           gpu()));
}

TEST_CASE("golden keys with settings") {
  const os::Environment variables = {{"CL_CONFIG_CPU_TARGET_ARCH", "skx"},
                                     {"IGC_ForceOCLSIMDWidth", "16"},
                                     {"IGC_SetToNothing", ""},
                                     {"MINE_LEVEL", "3"},
                                     {"NEOReadDebugKeys", "1"},
                                     {"NEO_FP64_EMULATION", "1"},
                                     {"NEO_L0_UseBindlessMode", "1"},
                                     {"POCL_CACHE_DIR", "/tmp"},
                                     {"POCL_EXTRA_BUILD_FLAGS", "-O0  -g"},
                                     {"ProductFamilyOverride", "pvc"},
                                     {"SLURM_JOB_ID", "7"},
                                     {"neo.config:UseBindlessMode", "0"}};
  const std::vector<std::string> extra_names = {"MINE_*"};
  for (const auto& [family, name] :
       {std::pair(DriverFamily::IntelGpu, "Intel's GPU driver"),
        std::pair(DriverFamily::IntelCpu, "Intel's CPU runtime"),
        std::pair(DriverFamily::Pocl, "PoCL"), std::pair(DriverFamily::Other, "another driver")}) {
    DeviceIdentity device = cpu();
    device.settings = code_settings(family, variables, extra_names).values;
    check_is_golden(concat("settings of ", name), make_key(spirv(), device));
  }
}

TEST_CASE("golden keys of precompiled entries") {
  DeviceIdentity device = gpu();
  device.settings = {{"IGC_ForceOCLSIMDWidth", "16"}};
  const std::vector<Candidate> candidates = precompiled_candidates(spirv(), {device});
  REQUIRE(candidates.size() == 2);
  check_is_golden("precompiled for one driver", candidates[0].key);
  check_is_golden("precompiled for any driver", candidates[1].key);
  check_is_golden("precompiled for OpenCL",
                  make_key(spirv(), TargetIdentity{Api::OpenCl, "intel_gpu_bmg_g21",
                                                   driver_build_number("26.27.039122")}));
}

TEST_CASE("golden keys of a caller's own compiler") {
  const std::string longest_text(256, 'x');
  const std::string too_long = longest_text + 'x';
  const std::pair<std::string_view, std::string_view> fields[] = {{"z", "first"},
                                                                  {"empty", ""},
                                                                  {"lines", "a\nb"},
                                                                  {"longest", longest_text},
                                                                  {"too long", too_long}};
  check_is_golden("a caller's own compiler", make_custom_key(fields));
}

} // namespace syclcache::test
