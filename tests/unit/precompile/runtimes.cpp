// Finding a program's DPC++ runtime, and the device libraries that it links.
#include "precompile/dpcpp/predict.hpp"
#include "precompile/recorded/predict.hpp"
#include "unit/precompile/files.hpp"
#include "unit/spirv_modules.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

/// Adds a section .comment, as Intel's compiler of this release writes it.
std::string signed_by(const std::string& release, std::string elf) {
  const std::string names = concat('\0', ".comment", '\0');
  const std::string comment =
      concat("GCC: (GNU) 8.5.0", '\0', "Intel(R) oneAPI DPC++/C++ Compiler ", release, " (",
             release, ".20260112)", '\0');
  auto header = ByteReader(elf).read<Elf64_Ehdr>();
  header.e_shoff = elf.size() + names.size() + comment.size();
  header.e_shnum = 2;
  elf +=
      concat(names, comment, bytes_of(Elf64_Shdr{.sh_offset = elf.size(), .sh_size = names.size()}),
             bytes_of(Elf64_Shdr{
                 .sh_name = 1, .sh_offset = elf.size() + names.size(), .sh_size = comment.size()}));
  return elf.replace(0, sizeof header, bytes_of(header));
}

spirv::Words linkage_of(std::string_view symbol, spirv::Operand kind) {
  return spirv::with_text({spirv::Decorate, 9, spirv::Linkage}, symbol, {kind});
}

/// A made-up installation of DPC++. Each library has its own name and the release in it.
struct MadeUpDpcpp {
  MadeUpDpcpp(const Scratch& scratch, const std::string& name, const std::string& release)
      : folder(scratch / name) {
    const std::string runtime = ElfWriter().name(DT_SONAME, "libsycl.so.8").finish();
    scratch.write(name + "/libsycl.so.8", release.empty() ? runtime : signed_by(release, runtime));
    std::filesystem::create_symlink("libsycl.so.8", folder + "/libsycl.so");
    for (const auto& [library, symbol] :
         std::map<std::string, std::string>{{"fallback-cassert", "assert_fail"},
                                            {"fallback-cmath", "erff"},
                                            {"fallback-cmath-fp64", "erf"},
                                            {"fallback-bfloat16", "ConvertFToBF16INTEL"},
                                            {"native-bfloat16", "ConvertFToBF16INTEL"}}) {
      const std::string note = library.starts_with("native") ? "SPV_INTEL_bfloat16_conversion" : "";
      scratch.write(
          concat(name, "/libsycl-", library, ".spv"),
          module_of({spirv::with_text({spirv::Name, 9}, concat('<', library, '>', release, note)),
                     linkage_of("__devicelib_" + symbol, spirv::Export)}));
    }
  }

  std::string folder;
};

Destination gpu(std::string_view target, Api api) {
  return destinations_for(std::array{&parse_target(target)}, {&api, 1}).front();
}

Destination cpu_runtime() {
  return {.device = {.name = "CPU",
                     .is_cpu = true,
                     .is_intel_cpu_runtime = true,
                     .builds_spirv = true,
                     .has_fp64 = true}};
}

/// Returns the operation, and each module's name with its options.
std::string modules_in(const BuildRequest& request) {
  std::string text(name_of(request.operation));
  for (const BuildRequest& module : request.image ? std::span(&request, 1) : request.inputs) {
    const std::string_view bytes = module.image->bytes();
    const std::size_t start = bytes.find('<') + 1;
    text += concat(' ', start == 0 ? "image" : bytes.substr(start, bytes.find('>') - start));
    text += trim(module.options).empty() ? "" : concat('[', canonical_options(module.options), ']');
  }
  return text;
}

/// Returns the first build, or else the reason for the first omission.
std::string first_of(const Prediction& prediction) {
  return prediction.builds.empty() ? prediction.omissions.at(0).reason
                                   : modules_in(prediction.builds.front().request);
}

enum LibraryBit : std::uint32_t { Assert = 1, Math = 2, Math64 = 4, Bfloat16 = 512 };

FoundImage image_needing(std::uint32_t mask, const MadeUpDpcpp& dpcpp) {
  const std::string code = spirv::kernels(
      1, (mask & Assert) != 0
             ? std::vector<spirv::Words>{linkage_of("__devicelib_assert_fail", spirv::Import)}
             : std::vector<spirv::Words>());
  return {
      .name = "a",
      .kind = PayloadKind::Spirv,
      .compile_options = "-ftarget-register-alloc-mode=pvc:-ze-intel-enable-auto-large-GRF-mode",
      .properties = {{"SYCL/devicelib req mask", {{"DeviceLibReqMask", mask}}},
                     {"SYCL/misc properties", {{"optLevel", 2U}}}},
      .read = [code] { return std::string(code); },
      .runtime = std::make_shared<DpcppRuntime>(dpcpp_runtime_at(dpcpp.folder + "/libsycl.so"))};
}

Prediction forecast_of(const FoundImage& image, const Destination& destination,
                       const os::Environment& environment = {}) {
  return predict_dpcpp({&image, 1}, {&destination, 1}, environment);
}

} // namespace

TEST_CASE("the runtime is the one that the loader would find, and otherwise a guess") {
  const Scratch scratch;
  const MadeUpDpcpp near(scratch, "site/lib", "2025.1.0");
  const MadeUpDpcpp other(scratch, "other/lib", "2025.3.2");
  const auto program = [](std::string_view rpath) {
    return signed_by(
        "2025.0.4",
        ElfWriter().images({{}}).name(DT_NEEDED, "libsycl.so.8").name(DT_RPATH, rpath).finish());
  };
  const auto runtime_for = [](const std::string& path, const os::Environment& environment) {
    const DpcppRuntime runtime = *read_program(path, environment).files.at(0).images.at(0).runtime;
    return concat(runtime.folder, " 2025.", runtime.release.value().update,
                  runtime.is_guess ? " guess" : "");
  };
  const std::string bound = scratch.write("bound", program("$ORIGIN/site/lib"));
  const std::string loose = scratch.write("site/loose", program("/nowhere"));
  const os::Environment with_path = {{"LD_LIBRARY_PATH", other.folder}};
  CHECK(runtime_for(bound, with_path) == near.folder + " 2025.1");
  CHECK(runtime_for(loose, with_path) == other.folder + " 2025.3");
  CHECK(runtime_for(loose, {{"CMPLR_ROOT", scratch / "other"}}) == other.folder + " 2025.3 guess");
  CHECK(runtime_for(loose, {}) == " 2025.0");
  CHECK(runtime_for(scratch / "site", with_path) == other.folder + " 2025.3");
  CHECK(runtime_for(scratch / "site", {}) == near.folder + " 2025.1 guess");

  std::filesystem::create_symlink(other.folder + "/libsycl.so.8",
                                  scratch.folder("view") + "/libsycl.so.8");
  CHECK(runtime_for(loose, {{"LD_LIBRARY_PATH", scratch / "view"}}) == other.folder + " 2025.3");
}

TEST_CASE("a DPC++ whose rules are unknown is named, and its images are built all the same") {
  const Scratch scratch;
  const auto [release, name] = GENERATE(table<std::string, std::string>({
      {"2024.1.0", "DPC++ 2024.1. Only the rules of DPC++ 2024.2 to 2025.3 are known"},
      {"2024.2.1", ""},
      {"2025.3.2", ""},
      {"2026.0.0", "DPC++ 2026.0"},
      {"", "does not tell its release"},
  }));
  const Prediction prediction =
      forecast_of(image_needing(0, {scratch, "lib", release}), gpu("pvc", Api::OpenCl));
  CHECK(prediction.builds.size() == 1);
  CHECK(prediction.omissions.size() == (name.empty() ? 0 : 1));
  for (const Omission& omission : prediction.omissions) {
    CHECK_THAT(omission.reason, contains(name));
  }
}

TEST_CASE("device libraries are linked in front of the image, without its options") {
  const Scratch scratch;
  const MadeUpDpcpp dpcpp(scratch, "lib", "2025.3.2");
  const FoundImage image = image_needing(Assert | Math | Math64 | Bfloat16, dpcpp);
  const Destination dg2 = gpu("acm_g10", Api::LevelZero);
  CHECK(first_of(forecast_of(image, dg2)) ==
        "link fallback-cassert fallback-cmath native-bfloat16 image[-ze-opt-level=2]");
  CHECK(first_of(forecast_of(image, cpu_runtime())) ==
        "link fallback-cmath fallback-cmath-fp64 fallback-bfloat16 image");
  CHECK(first_of(forecast_of(image_needing(Assert, dpcpp), cpu_runtime())) == "build image");
  CHECK_THAT(first_of(forecast_of(
                 image, dg2, {{"SYCL_DEVICELIB_INHIBIT_NATIVE", "cl_intel_bfloat16_conversions"}})),
             contains("fallback-bfloat16"));
  CHECK_THAT(first_of(forecast_of(image, dg2, {{"SYCL_DEVICELIB_NO_FALLBACK", "1"}})),
             contains("build image"));
  CHECK_THAT(first_of(forecast_of(image, dg2, {{"SYCL_PROGRAM_COMPILE_OPTIONS", "-vc-codegen"}})),
             contains("build image"));

  scratch.write("lib/libsycl-fallback-cmath.spv", "text");
  CHECK_THAT(first_of(forecast_of(image, dg2)),
             contains("libsycl-fallback-cmath.spv") && contains("LD_LIBRARY_PATH"));
}

TEST_CASE("a forecast knows the key of such a link by its image") {
  const Scratch scratch;
  FoundImage image = image_needing(Assert | Math, {scratch, "lib", "2025.3.2"});
  image.size = image.read().size();
  image.entries = {spirv::kernel_name(0)};
  const Destination dg2 = gpu("acm_g10", Api::OpenCl);
  const os::Environment environment;
  DpcppForecast forecast({image}, dg2, environment);
  const Key key = make_key(forecast.builds_for(0).at(0).request, TargetIdentity{});
  CHECK(forecast.main_position_in(decode_fields(key.encoded())) == 0);
}

TEST_CASE("before DPC++ 2025.2, only PVC gets native bfloat16 on Level Zero") {
  const Scratch scratch;
  const FoundImage old = image_needing(Bfloat16, {scratch, "old", "2025.1.0"});
  const FoundImage next = image_needing(Bfloat16, {scratch, "next", "2025.2.0"});
  CHECK_THAT(first_of(forecast_of(old, gpu("acm_g10", Api::LevelZero))), contains("fallback"));
  CHECK_THAT(first_of(forecast_of(old, gpu("acm_g10", Api::OpenCl))), contains("native"));
  CHECK_THAT(first_of(forecast_of(old, gpu("pvc", Api::LevelZero))), contains("native"));
  CHECK_THAT(first_of(forecast_of(next, gpu("acm_g10", Api::LevelZero))), contains("native"));
}

TEST_CASE("a record with device libraries moves to what the program's file predicts") {
  const Scratch scratch;
  const MadeUpDpcpp other(scratch, "other", "2025.3.2");
  const MadeUpDpcpp dpcpp(scratch, "lib", "2025.1.0");
  const os::Environment environment = {
      {"LD_LIBRARY_PATH", concat(other.folder, ':', dpcpp.folder)}};
  const FoundImage image = image_needing(GENERATE(Bfloat16, Assert | Math), dpcpp);
  const std::vector places = {gpu("acm_g10", Api::OpenCl), gpu("acm_g10", Api::LevelZero),
                              gpu("pvc", Api::LevelZero), gpu("mtl_u", Api::OpenCl), cpu_runtime()};
  for (const Destination& from : places) {
    for (const Destination& to : places) {
      CAPTURE(from.device.name, from.api, to.device.name, to.api);
      const RecordedBuild record{.request = forecast_of(image, from).builds.at(0).request,
                                 .api = from.api,
                                 .target = from.target,
                                 .device = from.device.name};
      CHECK(request_digest(
                predict_recorded({{record}}, {&to, 1}, environment).builds.at(0).request) ==
            request_digest(forecast_of(image, to).builds.at(0).request));
    }
  }
}

TEST_CASE("with no DPC++ at hand, a record of an old release keeps to that release's rule") {
  const Scratch scratch;
  const FoundImage image = image_needing(Bfloat16, {scratch, "lib", "2024.2.1"});
  const auto moved = [&](const Destination& from, const Destination& to) {
    const RecordedBuild record{.request = forecast_of(image, from).builds.at(0).request,
                               .api = from.api,
                               .target = from.target};
    return first_of(predict_recorded({{record}}, {&to, 1}, {}));
  };
  const Destination dg2 = gpu("acm_g10", Api::LevelZero);
  const auto needs_the_other = contains("other bfloat16 library there. Put DPC++'s lib folder");
  CHECK_THAT(moved(gpu("pvc", Api::LevelZero), dg2), needs_the_other);
  CHECK_THAT(moved(gpu("acm_g10", Api::OpenCl), dg2), needs_the_other);
  CHECK_THAT(moved(dg2, gpu("acm_g10", Api::OpenCl)), needs_the_other);
  CHECK_THAT(moved(dg2, gpu("bmg_g21", Api::LevelZero)), contains("link fallback-bfloat16"));
}

TEST_CASE("a record that lacks a device library gets it, or says where to find it") {
  const Scratch scratch;
  const MadeUpDpcpp dpcpp(scratch, "lib", "2025.3.2");
  const Destination dg2 = gpu("acm_g10", Api::OpenCl);
  // DPC++'s own cache records only the image, whatever the device.
  const bool is_dpcpps = GENERATE(false, true);
  const RecordedBuild record{
      .request = forecast_of(image_needing(Assert, dpcpp), cpu_runtime()).builds.at(0).request,
      .target = is_dpcpps ? dg2.target : nullptr,
      .is_known_as_dpcpp = is_dpcpps};
  CHECK(first_of(predict_recorded({{record}}, {&dg2, 1}, {{"LD_LIBRARY_PATH", dpcpp.folder}})) ==
        "link fallback-cassert image");
  CHECK_THAT(first_of(predict_recorded({{record}}, {&dg2, 1}, {})),
             contains("__devicelib_assert_fail") && contains("LD_LIBRARY_PATH"));
}

} // namespace syclcache::test
