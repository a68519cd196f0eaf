// The prediction of DPC++'s builds, for images that are made up here.
#include "image/spirv.hpp"
#include "key/request.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/options.hpp"
#include "precompile/dpcpp/predict.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/prediction.hpp"
#include "precompile/recorded/predict.hpp"
#include "support/catch.hpp"
#include "unit/binaries.hpp"

#include <array>

namespace syclcache::test {
namespace {

using Lines = std::vector<std::string>;

constexpr char default_options[] =
    "-ftarget-register-alloc-mode=pvc:-ze-intel-enable-auto-large-GRF-mode";
constexpr char misc[] = "SYCL/misc properties";
constexpr char requirements[] = "SYCL/device requirements";
constexpr char imports[] = "SYCL/imported symbols";
constexpr char exports[] = "SYCL/exported symbols";

Destination on(std::string_view target, Api api = Api::OpenCl) {
  return destinations_for(std::array{&parse_target(target)}, {&api, 1}).front();
}

/// Its SPIR-V ends in the name's first letter, by which outcome() knows it.
FoundImage spirv(const std::string& name, PropertySets properties = {}, bool has_kernel = true) {
  constexpr std::uint32_t entry_point = 15;
  constexpr std::uint32_t debug_name = 5;
  const std::uint32_t letter = static_cast<unsigned char>(name[0]);
  const std::string code =
      has_kernel ? module_of({{entry_point, 6, 1, letter}}) : module_of({{debug_name, 1, letter}});
  return {.name = name,
          .kind = PayloadKind::Spirv,
          .target_spec = "spir64",
          .entries = has_kernel ? Lines{name.substr(0, 1)} : Lines(),
          .properties = std::move(properties),
          .read = [code] { return std::string(code); }};
}

FoundImage library(const std::string& name, const std::string& symbol, PropertySets more = {}) {
  more.push_back({exports, {{symbol, 1U}}});
  return spirv(name, more, false);
}

FoundImage native(const std::string& kernel, const std::string& target) {
  return {.name = "native",
          .kind = PayloadKind::GpuBinary,
          .target_spec = "spir64_gen",
          .entries = {kernel},
          .properties = {{requirements, {{"compile_target", target}}}},
          .read = [] { return elf_of(ET_REL, intel_gpu, {}); }};
}

/// A binary for PVC that has the SPIR-V of spirv(`name`) inside.
FoundImage native_with_spirv(const std::string& name, const std::string& target) {
  constexpr Elf64_Word spirv_section = 0xff000009;
  const std::string binary = elf_of(ET_REL, intel_gpu,
                                    {{".text." + name, SHT_PROGBITS, "code"},
                                     {".spv", spirv_section, spirv(name).read()},
                                     {".note.intelgt.compat", SHT_NOTE,
                                      note_of(ip_version_note, parse_target("pvc").ip_version)}});
  FoundImage image = native(name, target);
  image.read = [binary] { return std::string(binary); };
  return image;
}

FoundImage in_syclbin(FoundImage image, const std::string& file, std::uint32_t state) {
  image.file = file;
  image.properties.push_back({"SYCLBIN/global metadata", {{"state", state}}});
  return image;
}

char letter_of(const BuildRequest& request) {
  return *(request.image->bytes().end() - 4);
}

/// A line for each build, "build a" or "link ab", and for each omission.
std::string outcome(const std::vector<FoundImage>& images, const Destination& destination,
                    const os::Environment& environment = {}) {
  const Prediction prediction = predict_dpcpp(images, {&destination, 1}, environment);
  Lines lines;
  for (const PredictedBuild& build : prediction.builds) {
    const BuildRequest& request = build.request;
    lines.push_back(request.image ? concat("build ", letter_of(request)) : "link ");
    for (const BuildRequest& input : request.inputs) {
      lines.back() += letter_of(input);
    }
    lines.back() += build.guess.empty() ? "" : " (guess)";
  }
  for (const Omission& omission : prediction.omissions) {
    lines.push_back(concat(omission.kind == OmissionKind::NotNeeded ? "skip " : "doubt ",
                           omission.name, ": ", omission.reason));
  }
  return join(lines, "\n");
}

std::string options_for(const std::string& given, std::vector<property> properties,
                        const Destination& destination, const os::Environment& environment = {}) {
  FoundImage image = spirv("a", {{misc, std::move(properties)}});
  image.compile_options = given;
  return predict_dpcpp({&image, 1}, {&destination, 1}, environment).builds.at(0).request.options;
}

} // namespace

TEST_CASE("the options are those that DPC++ passes, to the space") {
  const std::vector<property> optimized = {{"optLevel", 2U}};
  const Destination pvc_level_zero = on("pvc", Api::LevelZero);
  CHECK(options_for(default_options, optimized, on("acm_g10")).empty());
  CHECK(options_for(default_options, optimized, on("mtl_u", Api::LevelZero)) == " -ze-opt-level=2");
  CHECK(options_for(default_options, optimized, pvc_level_zero) ==
        " -ze-intel-enable-auto-large-GRF-mode  -ze-opt-level=2");
  CHECK(options_for(default_options, {{"optLevel", 2U}, {"isEsimdImage", 1U}}, on("pvc")) ==
        " -ze-intel-enable-auto-large-GRF-mode  -vc-codegen -disable-finalizer-msg");
  CHECK(options_for("-g", {{"optLevel", 0U}, {"sycl-grf-size", 256U}}, on("pvc")) ==
        "-g -ze-opt-large-register-file -cl-opt-disable");
  CHECK(options_for("", {{"optLevel", 2U}, {"sycl-grf-size", 512U}}, pvc_level_zero) ==
        "-ze-opt-register-file-size=512 -ze-opt-level=2");
  CHECK(options_for("", {{"isEsimdImage", 1U}, {"sycl-grf-size", 512U}}, on("cri")) ==
        "-vc-codegen -disable-finalizer-msg -ze-opt-register-file-size=512");
  CHECK(options_for("-ftarget-compile-fast -foffload-fp32-prec-div", {}, pvc_level_zero) ==
        "-igc_opts 'PartitionUnit=1,SubroutineThreshold=50000' "
        "-ze-fp32-correctly-rounded-divide-sqrt");
  CHECK(options_for(default_options, optimized, pvc_level_zero,
                    {{"SYCL_PROGRAM_COMPILE_OPTIONS", ""},
                     {"SYCL_PROGRAM_APPEND_COMPILE_OPTIONS", "-a"},
                     {"SYCL_PROGRAM_LINK_OPTIONS", "-b"},
                     {"SYCL_PROGRAM_APPEND_LINK_OPTIONS", "-c"},
                     {"UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS", "1"}}) ==
        "-a -b -c -ze-opt-greater-than-4GB-buffer-required");
}

TEST_CASE("a device that is present is judged by what it says of itself") {
  Destination cpu{.device = {.is_cpu = true, .is_intel_cpu_runtime = true, .builds_spirv = true}};
  CHECK(trim(options_for(concat("-ftarget-compile-fast ", default_options), {}, cpu)).empty());
  CHECK(outcome({spirv("a"), native("a", "intel_gpu_pvc")}, cpu) ==
        "build a\nskip native: it is for intel_gpu_pvc");
  cpu.device.builds_spirv = false;
  CHECK(outcome({spirv("a")}, cpu) == "skip a: it is SPIR-V, which the driver does not take");

  Destination old_driver = on("pvc");
  old_driver.device.ip_version = 0x0c0801;
  old_driver.device.pci_id = 0x0bd5;
  CHECK_THAT(outcome({spirv("a"), native("a", "intel_gpu_pvc")}, old_driver), contains("build a"));
}

TEST_CASE("another file's native image replaces no SPIR-V") {
  std::vector images = {spirv("a"), native("a", "intel_gpu_acm_g10")};
  images.back().file = "another program";
  CHECK(outcome(images, on("acm_g10")) == "build a\nskip native: it is native code already");
}

TEST_CASE("a link's options that run together on Level Zero still do when a record moves") {
  std::vector images = {spirv("a", {{imports, {{"f", 1U}}}, {misc, {{"optLevel", 2U}}}}),
                        library("b", "f")};
  const std::string first = GENERATE("", "-g ");
  images[0].compile_options = images[1].compile_options = first + default_options;
  const auto link_on = [&](const Destination& destination) {
    return predict_dpcpp(images, {&destination, 1}, {}).builds.at(0).request;
  };
  const Destination from = on("bmg_g21", GENERATE(Api::OpenCl, Api::LevelZero));
  const Destination to = on("pvc", Api::LevelZero);
  const BuildRequest moved =
      translate_dpcpp_record({.request = link_on(from), .api = from.api, .target = from.target}, to)
          .request;
  CHECK(moved.keyed_options.has_value() == !first.empty());
  CHECK(option_tokens(moved.keyed_options.value_or("")) ==
        option_tokens(link_on(to).keyed_options.value_or("")));
}

TEST_CASE("a native image replaces SPIR-V only on the very GPU that it names") {
  const std::vector images = {spirv("a"), spirv("b"), native("a", "intel_gpu_acm_g10")};
  CHECK(outcome(images, on("acm_g10")) == "build b\nskip a: DPC++ takes the native code in native\n"
                                          "skip native: it is native code already");
  CHECK_THAT(outcome(images, on("acm_g11")), contains("build a\nbuild b"));
  CHECK_THAT(outcome(images, on("pvc")),
             contains("build a\nbuild b\ndoubt native") && contains("get_kernel_bundle"));
  CHECK_THAT(outcome({spirv("a"), native("a", "")}, on("pvc")),
             !contains("build a") && contains("no compile_target"));

  const PropertySets constants = {{"SYCL/specialization constants", {{"n", std::string(12, 0)}}}};
  CHECK_THAT(outcome({spirv("a", constants), images[2]}, on("acm_g10")),
             contains("build a\ndoubt a: the program may set its specialization constants"));
}

TEST_CASE("the SPIR-V inside a binary for another GPU is built, if the program will load that") {
  const FoundImage for_any = native_with_spirv("a", "");
  CHECK(outcome({for_any}, on("acm_g10")) == "build a");
  CHECK(outcome({for_any}, on("pvc")) == "skip native: it is native code already");
  CHECK(outcome({spirv("a"), for_any}, on("acm_g10")) ==
        "build a\nskip a: DPC++ takes the native code in native");

  const FoundImage for_pvc = native_with_spirv("a", "intel_gpu_pvc");
  CHECK(outcome({for_pvc}, on("acm_g10")) == "build a");
  CHECK_THAT(outcome({spirv("a"), for_pvc}, on("acm_g10")), contains("build a\ndoubt native"));
}

TEST_CASE("a forecast finds a binary by the SPIR-V inside it, and by its kernels") {
  const Destination destination = on("acm_g10");
  const os::Environment environment;
  DpcppForecast forecast({spirv("a"), native_with_spirv("a", ""), native_with_spirv("b", "")},
                         destination, environment);
  const auto description_of = [](const std::string& name) {
    return Image::owning(ImageFormat::Spirv, spirv(name).read()).description();
  };
  CHECK(forecast.position_of(description_of("b")) == 2);
  CHECK(forecast.position_of(description_of("a")) == 1);
  CHECK_FALSE(forecast.position_of(description_of("c")));
  CHECK(forecast.positions_with("b") == std::vector<std::size_t>{2});
  CHECK(letter_of(forecast.builds_for(2).at(0).request) == 'b');
}

TEST_CASE("the images of a SYCLBIN file are built one by one, or linked if they are objects") {
  const auto pair_in = [](std::uint32_t state) {
    return std::vector{in_syclbin(spirv("a"), "x", state), in_syclbin(spirv("b"), "x", state)};
  };
  CHECK(outcome(pair_in(0), on("pvc")) == "build a\nbuild b");
  CHECK(outcome(pair_in(2), on("pvc")) == "build a\nbuild b");
  CHECK(outcome(pair_in(1), on("pvc")) == "link ab\nlink ba");

  std::vector images = {in_syclbin(spirv("a", {{imports, {{"f", 1U}}}}), "x", 1),
                        library("b", "f")};
  CHECK_THAT(outcome(images, on("pvc")), contains("Name the SYCLBIN file that has it too"));
  images.push_back(in_syclbin(library("c", "f"), "y", 1));
  CHECK_THAT(outcome(images, on("pvc")), contains("link ac\nlink ca\nskip b"));

  CHECK_THAT(outcome({in_syclbin(spirv("b"), "x", 1), images.front()}, on("pvc")),
             contains("doubt a: ") && contains("doubt b: "));
  CHECK_THAT(outcome({in_syclbin(spirv("a", {{imports, {{"f", 1U}}}}), "x", 2)}, on("pvc")),
             contains("doubt a: it imports f, and an executable bundle"));

  images.assign(5000, in_syclbin(spirv("a"), "x", 1));
  CHECK_THAT(outcome(images, on("pvc")), contains("a (guess)\ndoubt a: DPC++ links 5000 images"));
}

TEST_CASE("recorded source is a guess on any other device") {
  const RecordedBuild record{.request = {.image = Image::borrowing(ImageFormat::Source, "")},
                             .target = &parse_target("pvc")};
  const std::vector destinations = {on("pvc"), on("acm_g10")};
  const Prediction prediction = predict_recorded({{record}}, destinations, {});
  REQUIRE(prediction.builds.size() == 2);
  for (const PredictedBuild& build : prediction.builds) {
    CHECK(build.guess.empty() == (build.destination->target == record.target));
  }
}

TEST_CASE("what is not built is listed with its reason") {
  FoundImage unreadable = spirv("a");
  unreadable.read = []() -> std::string { throw FormatError("bad frame"); };
  const auto [image, expected] = GENERATE_COPY(table<FoundImage, std::string>({
      {spirv("a", {{requirements, {{"aspects", 6U}}}}), "skip a: it needs fp64"},
      {spirv("a", {{requirements, {{"reqd_sub_group_size", 0U}}}}), "doubt a: it is malformed"},
      {spirv("a", {{misc, {{"sanUsed", "asan"}}}}), "doubt a: it was compiled for a sanitizer"},
      {spirv("a", {{"SYCL/devicelib req mask", {{"DeviceLibReqMask", 2U}}}}), "DeviceLibReqMask"},
      {spirv("a", {{imports, {{"f", 1U}}}}), "doubt a: it needs f, which no SPIR-V image"},
      {library("a", "f"), "skip a: it has no kernels"},
      {FoundImage{.name = "a", .kind = PayloadKind::Bitcode}, "doubt a: it is LLVM bitcode"},
      {FoundImage{.name = "a", .target_spec = "nvptx64"}, "skip a: it is for another back end"},
      {unreadable, "doubt a: a cannot be read: bad frame"},
  }));
  CHECK_THAT(outcome({image}, on("acm_g10")), contains(expected) && !contains("\n"));
}

TEST_CASE("the bfloat16 library is the device's, and its copies are one") {
  const auto conversions = [](const std::string& name, std::uint32_t is_native) {
    return library(name, "convert", {{"SYCL/devicelib metadata", {{"bfloat16", is_native}}}});
  };
  const std::vector images = {conversions("f", 0), conversions("n", 1),
                              spirv("a", {{imports, {{"convert", 1U}}}}), conversions("n2", 1)};
  CHECK_THAT(outcome(images, on("pvc")), contains("link an\nskip f") && !contains("doubt"));
  CHECK_THAT(outcome(images, on("mtl_u")), contains("link af\nskip n") && !contains("doubt"));
}

TEST_CASE("a link is built in every order that DPC++ may choose, or called a guess") {
  const auto needing = [](const std::string& symbol) {
    return PropertySets{{imports, {{symbol, 1U}}}};
  };
  std::vector images = {spirv("a", needing("f")), library("b", "f", needing("g")),
                        library("c", "g", needing("f"))};
  CHECK(outcome(images, on("pvc")) == "link abc\nlink acb");

  images.push_back(library("d", "g"));
  CHECK_THAT(outcome(images, on("pvc")),
             contains("link abc (guess)") && contains("doubt a: both c and d export g"));

  images[2] = library("c", "h", needing("i"));
  images[3] = library("d", "g", needing("h"));
  images.push_back(library("e", "i"));
  CHECK_THAT(outcome(images, on("pvc")), contains("link abcde (guess)\ndoubt a: DPC++ links 4"));
}

TEST_CASE("images that share virtual functions are linked") {
  const std::string set = "SYCL/virtual functions";
  CHECK(outcome({spirv("a", {{set, {{"uses-virtual-functions-set", "x,y"}}}}), spirv("b"),
                 spirv("c", {{set, {{"virtual-functions-set", "y"}}}}, false)},
                on("pvc")) == "link ac\nbuild b");
}

TEST_CASE("a forced link of one image is a build to Level Zero") {
  const os::Environment forced = {{"SYCL_FORCE_LINK", "1"}};
  CHECK(outcome({spirv("a")}, on("pvc"), forced) == "link a");
  CHECK(outcome({spirv("a")}, on("pvc", Api::LevelZero), forced) == "build a");
}

TEST_CASE("a payload is read once for all destinations, and not at all if it is not needed") {
  int reads = 0;
  std::vector images = {spirv("a"), spirv("b", {{requirements, {{"reqd_sub_group_size", 64U}}}})};
  for (FoundImage& image : images) {
    image.read = [&reads, read = image.read] { return ++reads, read(); };
  }
  const std::vector destinations = {on("pvc"), on("mtl_u", Api::LevelZero)};
  CHECK(predict_dpcpp(images, destinations, {}).builds.size() == 2);
  CHECK(reads == 1);
}

TEST_CASE("tens of thousands of images are predicted, and a link that takes them all is not") {
  constexpr std::size_t count = 20'000;
  std::vector<FoundImage> images(count, spirv("a", {{imports, {{"f", 1U}}}}));
  images.push_back(library("b", "f"));
  const std::vector destinations = {on("pvc")};
  CHECK(predict_dpcpp(images, destinations, {}).builds.size() == count);

  images.assign(100,
                spirv("a", {{"SYCL/virtual functions", {{"uses-virtual-functions-set", "x"}}}}));
  CHECK_THAT(outcome(images, on("pvc")), contains("more than 64 images") && !contains("link a"));
}

TEST_CASE("the constants of a link's inputs become their defaults, unless they disagree") {
  // Id 1 is a 32-bit integer that is 5, and id 2 a bool that is false.
  const std::string code =
      module_of({{71, 10, 1, 1}, {71, 11, 1, 2}, {21, 3, 32, 0}, {50, 3, 10, 5}, {49, 4, 11}});
  const BuildRequest plain{.operation = Operation::Compile,
                           .image = Image::borrowing(ImageFormat::Spirv, code)};
  BuildRequest set = plain;
  set.constants = {{1, std::string(bytes_of(77U))}, {2, "\1"}};
  const auto declared = spirv_constants(spirv_with_constants(set));
  CHECK(declared.at(1).default_value == set.constants.at(1));
  CHECK(declared.at(2).default_value == set.constants.at(2));

  const auto why_not = [](std::vector<BuildRequest> inputs) {
    return why_link_differs({.operation = Operation::Link, .inputs = std::move(inputs)});
  };
  CHECK(why_not({set, set}).empty());
  CHECK_THAT(why_not({set, plain}), contains("differ in specialization constant 1"));
  set.constants = {{1, "\7"}};
  CHECK_THAT(why_not({set}), contains("constant 1 does not fit"));
  CHECK_THAT(why_not({{.image = Image::borrowing(ImageFormat::Source, "")}}),
             contains("not SPIR-V"));
}

} // namespace syclcache::test
