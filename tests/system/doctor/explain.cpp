// `explain`, `doctor` and `stats` on real drivers. The tests of keys and of roots ask them too.
#include "support/answers.hpp"

#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/paths.hpp"
#include "support/skip.hpp"

namespace syclcache::test {
namespace {

os::Command doctor_on(const Stack& stack, const Cache& cache, Arguments arguments = {}) {
  arguments.emplace_back("--json");
  return stack.wrap(cache.command("doctor", arguments));
}

} // namespace

TEST_CASE("explain tells a first build from other options, a pruned entry and a damaged one") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  CHECK_THAT(cache.cli("explain").output, contains("No misses are recorded"));
  const std::string kernel = write_kernel(cache.scratch, 1);
  const auto build = [&](const std::string& options) {
    cache.run_ok(stack, client({"--build-only", "--options", options, kernel}));
  };
  build("-DA");
  const std::string first = cache.entries().at(0).key;
  CHECK(latest_miss(cache)["cause"].text() == "never_built");

  build("-DB=\x1b");
  const Json miss = latest_miss(cache);
  CHECK(miss["nearest"]["key"].text() == first);
  CHECK(miss["program"].text() == "opencl_client");
  CHECK(miss["kernels"].dump() == R"(["compute"])");
  const std::string text = cache.cli("explain").output;
  CHECK_THAT(text, contains("the option list was '-DA', and is now '-DB=\\x1b'"));
  // The later entry is no reason for the earlier miss.
  CHECK_THAT(text, contains("never built"));

  cache.json("prune", {"--older-than", "0"});
  build("-DA");
  CHECK_THAT(why_it_missed(cache), contains("removed: evicted by 'syclcache prune'"));

  flip_byte(cache.entries().at(0).path, 200);
  build("-DA");
  CHECK(latest_miss(cache)["cause"].text() == "damaged");
  CHECK(cache.cli("explain", {"--limit", "many"}).status == 2);
}

TEST_CASE("explain shows the lines that have changed, and where source cannot be tracked") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const auto build = [&](const std::string& header, const std::string& statement) {
    cache.scratch.write("inc/value.h", "// The value.\n" + header);
    const std::string source =
        concat("#include <value.h>\nkernel void compute(global uint* out) {\n", statement, "\n}\n");
    cache.run_ok(stack, client({"--build-only", "--options", "-I inc",
                                cache.scratch.write("k.cl", source)}));
    return cache.cli("explain", {"--limit", "1"}).output;
  };
  build("#define V 1\n", "\t*out = V;");
  CHECK_THAT(build("#define V 2\n", "\t*out = V; // secret \x1b[2J"),
             contains("the source changed\n"
                      "             3 - \t*out = V;\n"
                      "             3 + \t*out = V; // secret \\x1b[2J\n"
                      "           header inc/value.h changed\n"
                      "             2 - #define V 1\n"
                      "             2 + #define V 2\n"));
  const Json changes = latest_miss(cache)["nearest"]["differences"].items().at(0)["changes"];
  CHECK(changes["complete"].boolean());
  CHECK(changes["lines"].items().at(1).dump() ==
        R"({"change":"added","line":3,"text":"\t*out = V; // secret \u001b[2J"})");

  CHECK_THAT(build("#define V \\\n sizeof(__TIME__)\n", "*out = V;"),
             contains("inc/value.h cannot be tracked: it uses __TIME__ in line 3"));
}

TEST_CASE("explain names another driver, and a read-only entry for another API") {
  Cache cache;
  const std::string file = test_program("add_seven.spv");
  const Arguments program = client({"--build-only", file});
  SECTION("driver") {
    cache.run_ok(Stack::debian12_gpu("pvc"), program);
    cache.run_ok(Stack::sid_gpu("pvc"), program);
    CHECK_THAT(why_it_missed(cache), contains("driver 22.43"));
  }
  SECTION("API") {
    const Cache site;
    site.json("precompile",
              {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", "level_zero", file});
    cache.variables["SYCLCACHE_READONLY_DIRS"] = site.root;
    cache.run_ok(Stack::sid_gpu("pvc"), program);
    CHECK(why_it_missed(cache) ==
          "differs: precompiled for level_zero, but the program uses opencl");
    CHECK(latest_miss(cache)["nearest"]["dir"].text() == site.root);
  }
}

TEST_CASE("doctor sees both hooks intercept a build, and ocloc match the driver") {
  const Cache cache;
  const Diagnosis diagnosis(doctor_on(Stack::sid_gpu("pvc"), cache));
  CHECK(diagnosis.problems.empty());
  CHECK(diagnosis.status == 0);
  CHECK_THAT(diagnosis.all, contains("ok opencl_hook: intercepted a trial build"));
  CHECK_THAT(diagnosis.all, contains("ok level_zero_hook: intercepted a trial build"));
  CHECK_THAT(diagnosis.all, contains("note opencl_hook: not on in this shell"));
  CHECK_THAT(diagnosis.all, contains("the compiler of the driver of intel_gpu_pvc"));
  CHECK_FALSE(exists(cache.root));
  CHECK(files_under(cache.scratch / "tmp").empty());
}

TEST_CASE("doctor names each of several faults in a set-up") {
  Cache cache;
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "lots"},
                     {"SYCLCACHE_READONLY_DIRS", cache.scratch / "unmounted"},
                     {"SYCL_CACHE_PERSISTENT", "yes"}};
  const Diagnosis diagnosis(doctor_on(Stack::debian12_gpu("pvc"), cache, {"--ocloc", sid_ocloc()}));
  CHECK(diagnosis.status == 1);
  CHECK_THAT(diagnosis.problems, contains("config: max_size"));
  CHECK_THAT(diagnosis.problems, contains("unmounted does not exist"));
  CHECK_THAT(diagnosis.problems, contains("SYCL_CACHE_PERSISTENT is 'yes'"));
  CHECK_THAT(diagnosis.problems, contains("the driver of intel_gpu_pvc is 22.43"));
}

TEST_CASE("doctor names a small disk in memory, and a setting that stops caching") {
  Cache cache;
  cache.root = cache.scratch.folder("small") + "/cache";
  cache.variables = {{"IGC_ShaderDumpEnable", "1"},
                     {"IGC_DumpToCustomDir", cache.scratch.folder("dump")}};
  // This stack's ocloc opens its compiler in a way that preloaded sanitizers refuse.
  const Diagnosis diagnosis(
      with_mounts({"--size", "1048576", "--tmpfs", cache.scratch / "small"},
                  doctor_on(Stack::debian12_gpu("pvc"), cache, {"--ocloc", "./absent"})));
  CHECK_THAT(diagnosis.all, contains("note file_system: tmpfs"));
  CHECK_THAT(diagnosis.problems, contains("space: the disk is all but full"));
  CHECK_THAT(diagnosis.problems, contains("IGC_ShaderDumpEnable"));
}

TEST_CASE("doctor tells a hook that is on from a damaged one and from a loader without layers") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  os::Command command = doctor_on(stack, cache);
  SECTION("on") {
    const Diagnosis diagnosis(launched_by({paths::cli, "run", "--"}, command));
    CHECK_THAT(diagnosis.all, contains("ok opencl_hook: on in this shell"));
    CHECK_THAT(diagnosis.all, contains("ok dpcpp_cache: off (SYCL_CACHE_PERSISTENT is unset)"));
  }
  SECTION("damaged") {
    const Arguments mounts = {"--ro-bind", cache.scratch.write("cut.so", "\177ELF"),
                              concat(paths::hook_dir, "/libsyclcache-opencl-layer.so")};
    CHECK_THAT(Diagnosis(with_mounts(mounts, command)).problems,
               contains("opencl_hook: it cannot be loaded"));
  }
  SECTION("a loader that knows nothing of the variable") {
    const std::string path = cache.scratch.write("old/libOpenCL.so.1", loader_without_layers());
    command.environment["LD_LIBRARY_PATH"].insert(0, cache.scratch / "old:");
    command.environment["SYCLCACHE_HOOKS"] = "opencl";
    CHECK_THAT(Diagnosis(command).problems, contains(path + " does not support layers"));
  }
}

TEST_CASE("stats breaks the entries down by device, also for Prometheus") {
  Cache cache;
  cache.root = cache.scratch / "a \"b\"\\c\n\xff";
  const auto build = [&](const Stack& stack, int value) {
    cache.run_ok(stack, client({"--build-only", write_kernel(cache.scratch, value)}));
  };
  build(Stack::intel_cpu(), 1);
  build(Stack::intel_cpu(), 2);
  build(Stack::debian12_gpu("pvc"), 1);

  const std::vector<Json> devices = cache.json("stats")["devices"].items();
  REQUIRE(devices.size() == 2);
  const std::string metrics = expect_success(cache.cli("stats", {"--prometheus"})).output;
  for (const Json& device : devices) {
    const std::string driver = device["driver"].text();
    const int entries = driver.starts_with("22.43") ? 1 : 2;
    CHECK(device["entries"].integer() == entries);
    CHECK(device["size"].integer() >= entries * std::int64_t{4096});
    CHECK_THAT(cache.cli("stats").output, contains(driver));
    CHECK_THAT(metrics, contains(concat("driver=\"", driver, "\"} ", entries, '\n')));
  }
  CHECK_THAT(metrics, contains(concat("syclcache_misses_total{dir=\"", cache.scratch.path(),
                                      R"(/a \"b\"\\c\\x0a\\xff"} 3)")));
  CHECK(cache.cli("stats", {"--prometheus", "--json"}).status == 2);

  const std::string promtool = concat(paths::rig_dir, "/promtool/promtool");
  if (!exists(promtool)) {
    skip("promtool is missing. Run scripts/setup-rig.");
  }
  const auto check_metrics = [&](const std::string& text) {
    return run(clean_command(cache.scratch, {"sh", "-c", R"("$0" check metrics < "$1")", promtool,
                                             cache.scratch.write("metrics.prom", text)}));
  };
  expect_success(check_metrics(metrics));
  CHECK_FALSE(check_metrics(metrics + "syclcache_cut{dir=\"\n").succeeded());
}

} // namespace syclcache::test
