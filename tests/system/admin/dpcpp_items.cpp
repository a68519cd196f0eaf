// What the items of DPC++'s cache hold, for each driver, and precompiling from them.
#include "os/bytes.hpp"
#include "support/answers.hpp"
#include "support/observation.hpp"
#include "system/admin/dpcpp_cache.hpp"

namespace syclcache::test {
namespace {

Arguments building_only(Arguments program) {
  program.insert(program.begin() + 1, "--build-only");
  return program;
}

std::string verdict_on(const Cache& cache, const Stack& stack, const std::string& device,
                       Arguments program) {
  program[0] = test_program(program[0]);
  const Cache selected{.root = cache.root, .variables = {{"ONEAPI_DEVICE_SELECTOR", device}}};
  return observe(selected, stack, program).verdict();
}

/// A plain launch, constants in a padded structure, and a link.
const std::vector<Arguments> moved_programs = {
    {"features", "global", "4"}, {"features", "constants", "7", "3"}, {"library_user"}};

} // namespace

TEST_CASE("the items of every driver are sound and described") {
  const DpcppCache cache;
  const Arguments constants = {"features", "--build-only", "constants", "7", "3"};
  const os::Environment level_zero = {{"ONEAPI_DEVICE_SELECTOR", "level_zero:gpu"}};
  run_ok(cache.program(constants, Stack::sid_gpu("dg2"), level_zero));
  run_ok(cache.program({"forms_aot_pvc", "--build-only"}, Stack::sid_gpu("pvc")));
  run_ok(cache.program({"library_user"}));
  cache.check_is_sound();

  CHECK(cache.json("list", {"--kernel", "CallLibrary"})["entries"].items().size() == 1);
  CHECK(cache.json("list", {"--kernel", "Stir"})["entries"].items().size() == 1);
  const Json entry = cache.json("list", {"--api", "level_zero"})["entries"].items().at(0);
  CHECK(entry["kernels"].dump() == R"(["_ZTS12AddConstants"])");
  CHECK_THAT(entry["device"].text(), contains("Intel(R) Graphics"));
  CHECK_THAT(entry["target"].text(), contains("intel_gpu_acm_g1"));
  for (const char* filter : {"--target", "--device"}) {
    const std::vector<Json> found = cache.json("list", {filter, "PVC"})["entries"].items();
    REQUIRE(found.size() == 1);
    CHECK_THAT(found[0]["kernels"].dump(), contains("Stir"));
  }
  CHECK(field_of_key(cache, entry["key"].text(), "options") == "-ze-opt-level=2");
  CHECK_THAT(field_of_key(cache, entry["key"].text(), "constants"), contains("07000000"));

  const Cache fresh;
  const Json report =
      fresh.json("precompile", {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", "opencl",
                                "--from-cache", "--source-dir", cache.root});
  CHECK(report["compiled"].integer() == 2);
  CHECK_THAT(report.dump(), contains("made from a native binary"));
  CHECK(verdict_on(fresh, Stack::sid_gpu("pvc"), "opencl:gpu", constants) == "hit");
}

TEST_CASE("each format of Intel's GPU driver is sound at any size, and damaged if part is lost") {
  const std::string ocloc = "/usr/bin/ocloc";
  need_installed(ocloc);
  const DpcppCache cache;
  const std::string path =
      cache.root + "/ext_kernel_compiler/1111111111111111/2222222222222222/3333333333333333/0.bin";
  const auto store = [&path](const std::string& binary) {
    write_file(path, concat(bytes_of(std::uint64_t{1}), bytes_of(binary.size()), binary));
  };
  const std::string source = cache.scratch.write("k.cl", "kernel void one(global int* p) {}");
  const auto compiled = [&](Arguments arguments) {
    arguments.insert(arguments.begin(),
                     {ocloc, "-file", source, "-output", "binary", "-output_no_suffix", "-device"});
    run_ok(clean_command(cache.scratch, arguments));
    return read_file(cache.scratch / "binary");
  };
  const std::string zebin = compiled({"tgllp", "--format", "zebin"});
  const std::string large_zebin = zebin + std::string(1 << 20, '\0');
  for (const std::string& binary : {compiled({"tgllp"}), compiled({"tgllp,dg1"}), large_zebin}) {
    CAPTURE(binary.size());
    store(binary);
    cache.check_is_sound();
    CHECK(cache.json("list")["entries"].items().at(0)["kernels"].dump() == R"(["one"])");
    CHECK(cache.json("list", {"--target", "tgllp"})["entries"].items().size() ==
          (binary == large_zebin ? 1 : 0));
    store(binary.substr(0, 500));
    CHECK(cache.problems({}, 1) == Kinds{"damaged"});
  }
}

TEST_CASE("DPC++'s cache from a CPU gives first runs without a build, there and on PVC") {
  const DpcppCache old;
  for (const Arguments& program : moved_programs) {
    run_ok(old.program(program));
  }
  const std::vector<std::string> before = files_under(old.root);
  const Cache fresh;
  const Arguments source = {"--from-cache", "--source-dir", old.root, "--target"};

  SECTION("PVC") {
    Arguments arguments = source;
    arguments.insert(arguments.end(), {"pvc", "--ocloc", sid_ocloc()});
    fresh.json("precompile", arguments);
    for (const Arguments& program : moved_programs) {
      for (const char* device : {"opencl:gpu", "level_zero:gpu"}) {
        CAPTURE(program, device);
        CHECK(verdict_on(fresh, Stack::sid_gpu("pvc"), device, building_only(program)) == "hit");
      }
    }
  }
  SECTION("the CPU") {
    Arguments arguments = source;
    arguments.emplace_back("native");
    run_ok(Stack::intel_cpu().wrap(fresh.command("precompile", arguments)));
    for (const Arguments& program : moved_programs) {
      CAPTURE(program);
      CHECK(verdict_on(fresh, Stack::intel_cpu(), "opencl:cpu", program) == "hit");
    }
  }
  CHECK(files_under(old.root) == before);
}

} // namespace syclcache::test
