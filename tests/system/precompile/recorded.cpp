// `precompile --from-cache`: what ran on one simulated GPU is made ready for another.
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

Json precompile_recorded(const Cache& cache, const std::string& target, Arguments arguments = {}) {
  arguments.insert(arguments.end(), {"--ocloc", sid_ocloc(), "--from-cache", "--target", target});
  return cache.json("precompile", arguments);
}

std::string feature_on(const Cache& cache, const std::string& product, const std::string& api,
                       Arguments feature) {
  feature.insert(feature.begin(), {test_program("features"), "--build-only"});
  Cache selected{.root = cache.root, .variables = {{"ONEAPI_DEVICE_SELECTOR", api + ":gpu"}}};
  return observe(selected, Stack::sid_gpu(product), feature).verdict();
}

std::string client_on(const Cache& cache, const Stack& stack, Arguments arguments) {
  arguments.insert(arguments.begin(), {test_program("opencl_client"), "--build-only"});
  return observe(cache, stack, arguments).verdict();
}

} // namespace

TEST_CASE("a DPC++ program that ran on DG2 builds nothing on PVC, through either API") {
  const std::string seen_on = GENERATE("opencl", "level_zero");
  CAPTURE(seen_on);
  const Cache cache;
  const std::vector<Arguments> features = {{"constants", "7", "3"}, {"bfloat16"}, {"link"}};
  for (const Arguments& feature : features) {
    REQUIRE(feature_on(cache, "dg2", seen_on, feature) == "stored");
  }

  const Json report = precompile_recorded(cache, "intel_gpu_pvc");
  CHECK(report["compiled"].integer() == 8);
  for (const Json& entry : report["entries"].items()) {
    CHECK_THAT(entry["guess"].text(), contains("register option"));
  }
  for (const Arguments& feature : features) {
    CAPTURE(feature);
    // On Level Zero a link of one image looks like a plain build.
    if (seen_on == "opencl" || feature[0] != "link") {
      CHECK(feature_on(cache, "pvc", "opencl", feature) == "hit");
    }
    CHECK(feature_on(cache, "pvc", "level_zero", feature) == "hit");
  }
  CHECK(feature_on(cache, "pvc", seen_on, {"constants", "8", "3"}) == "stored");
}

TEST_CASE("a link moves to a GPU that needs the other bfloat16 library, if that can be found") {
  Cache cache;
  REQUIRE(feature_on(cache, "pvc", "level_zero", {"bfloat16"}) == "stored");
  const Arguments arguments = {"--api", "level_zero"};

  const Json without = precompile_recorded(cache, "mtl_u", arguments);
  CHECK(without["compiled"].integer() == 0);
  CHECK_THAT(without.dump(), contains("other bfloat16 library"));

  cache.variables["CMPLR_ROOT"] = concat(paths::rig_dir, "/dpcpp");
  const Json with = precompile_recorded(cache, "mtl_u", arguments);
  CHECK_THAT(with["entries"].items().at(0)["guess"].text(), contains("fallback bfloat16"));
  CHECK(feature_on(cache, "mtl", "level_zero", {"bfloat16"}) == "hit");
}

TEST_CASE("a cache is refilled for a new driver, into another root, without guessing") {
  const Cache old;
  const Cache fresh;
  const Arguments program = {
      "--options", "-cl-mad-enable", "--constant", "1", "9", test_program("add_constant.spv")};
  REQUIRE(client_on(old, Stack::debian12_gpu("pvc"), program) == "stored");
  const std::vector<std::string> before = files_under(old.root);

  const Json report = precompile_recorded(fresh, "pvc", {"--source-dir", old.root});
  REQUIRE(report["entries"].items().size() == 1);
  CHECK(report["entries"].items()[0]["guess"].is_null());
  CHECK(files_under(old.root) == before);
  CHECK(client_on(fresh, Stack::sid_gpu("pvc"), program) == "hit");
  CHECK(precompile_recorded(fresh, "pvc")["cached"].integer() == 1);
}

TEST_CASE("recorded source is compiled with its recorded headers, not with today's") {
  const Cache cache;
  const std::string header = "#include \"../common/n.h\"\n";
  cache.scratch.write("inc/first.h", header);
  cache.scratch.write("common/n.h", "#define N 0x12345678\n");
  const Arguments program = {
      "--options", "-I " + cache.scratch / "inc",
      cache.scratch.write("k.cl",
                          "#include <first.h>\nkernel void compute(global uint* o) { *o = N; }")};
  REQUIRE(client_on(cache, Stack::sid_gpu("dg2"), program) == "stored");

  cache.scratch.write("common/n.h", "#error this is not what was recorded\n");
  const Json report = precompile_recorded(cache, "bmg_g21");
  REQUIRE(report["compiled"].integer() == 1);
  const std::string key = report["entries"].items().at(0)["key"].text();
  CHECK_THAT(to_hex(read_file(cache.json("show", {key})["path"].text())), contains("78563412"));

  cache.scratch.write("common/n.h", "#define N 0x12345678\n");
  CHECK(client_on(cache, Stack::sid_gpu("bmg"), program) == "hit");
}

TEST_CASE("a recorded header that has two names finds its own neighbours under each") {
  const Cache cache;
  cache.scratch.write("sub/a.h", "#include \"n.h\"\n");
  cache.scratch.write("sub/n.h", "#define N 0x12345678\n");
  cache.scratch.write("n.h", "#define N 0x0badc0de\n");
  std::filesystem::create_symlink("sub", cache.scratch / "alias");
  const std::string includes =
      GENERATE("#include <sub/a.h>", "#if 0\n#include <sub/a.h>\n#endif\n#include <alias/a.h>");
  const Arguments program = {
      "--options", "-I " + cache.scratch.path(),
      cache.scratch.write("k.cl", includes + "\nkernel void compute(global uint* o) { *o = N; }")};
  REQUIRE(client_on(cache, Stack::sid_gpu("dg2"), program) == "stored");

  const Json report = precompile_recorded(cache, "bmg_g21");
  const std::string key = report["entries"].items().at(0)["key"].text();
  const bool has_right_number =
      to_hex(read_file(cache.json("show", {key})["path"].text())).find("78563412") !=
      std::string::npos;
  CHECK(has_right_number);
  CHECK(client_on(cache, Stack::sid_gpu("bmg"), program) == "hit");
}

TEST_CASE("an entry whose record is damaged is named, and the others are built") {
  const Cache cache;
  const Stack gpu = Stack::sid_gpu("dg2");
  REQUIRE(client_on(cache, gpu, {test_program("add_seven.spv")}) == "stored");
  const ListedEntry damaged = cache.entries().at(0);
  flip_byte(damaged.path, damaged.size - 1);
  REQUIRE(client_on(cache, gpu, {test_program("add_constant.spv")}) == "stored");

  const Json report = precompile_recorded(cache, "pvc");
  CHECK(report["compiled"].integer() == 1);
  CHECK_THAT(report.dump(), contains(damaged.key.substr(0, 12)) && contains("cannot be read"));
}

TEST_CASE("a miss on another target than was precompiled for names both") {
  Cache cache;
  const std::string file = test_program("add_seven.spv");
  cache.json("precompile", {"--ocloc", sid_ocloc(), "--target", "pvc", file});
  const auto run_on_dg2 = [&] {
    return run(cache.run_command(Stack::sid_gpu("dg2"),
                                 {test_program("opencl_client"), "--build-only", file}));
  };
  const auto names_both =
      contains("precompiled for intel_gpu_pvc, but the device is intel_gpu_acm_g10");

  cache.variables = {{"SYCLCACHE_MODE", "require-hit"}};
  const os::ProcessResult denied = run_on_dg2();
  CHECK(!denied.succeeded());
  CHECK_THAT(denied.errors, names_both);
  CHECK_THAT(why_it_missed(cache), names_both);
  CHECK(latest_miss(cache)["outcome"].text() == "denied");

  cache.variables = {{"SYCLCACHE_LOG", "info"}};
  CHECK_THAT(expect_success(run_on_dg2()).errors, names_both);
  CHECK(cache.stats().builds == 2);
  CHECK(why_it_missed(cache) ==
        "differs: precompiled for intel_gpu_pvc, but the device is intel_gpu_acm_g10");
}

} // namespace syclcache::test
