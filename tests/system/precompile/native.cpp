// The devices that are present: `--target native`, `devices`, and `targets` beside them.
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "system/ocloc.hpp"

namespace syclcache::test {
namespace {

os::Command native(const Cache& cache, const Stack& stack, Arguments arguments) {
  arguments.insert(arguments.begin(), {"--json", "--target", "native"});
  return stack.wrap(cache.command("precompile", arguments));
}

Json entry_named(const Json& list, const std::string& name) {
  for (const Json& item : list.items()) {
    if (item["name"].text() == name) {
      return item;
    }
  }
  throw std::runtime_error(name + " is not listed");
}

} // namespace

TEST_CASE("what a driver has precompiled is a hit with the right result") {
  const Stack stack = each_stack_that_runs_kernels();
  const Cache cache;
  const std::string file = write_kernel(cache.scratch, 42);
  const Arguments arguments = {"--ocloc", "./absent", file};
  CHECK(Json(run_ok(native(cache, stack, arguments)).output)["compiled"].integer() == 1);
  CHECK(Json(run_ok(native(cache, stack, arguments)).output)["cached"].integer() == 1);
  const Stats ahead = cache.stats();
  CHECK(ahead.builds == 1);
  CHECK(ahead.hits + ahead.misses == 0);

  const Observation first_run = observe(cache, stack, client({file}));
  CHECK(first_run.verdict() == "hit");
  CHECK_THAT(first_run.result.output, contains(result_line(42)));
}

TEST_CASE("a driver builds recorded source with its recorded headers, not with today's") {
  const Stack stack = each_stack_that_runs_kernels();
  const Cache cache;
  const auto define = [&](int number) {
    cache.scratch.write("inc/far.h", concat("#define FAR ", number, '\n'));
    cache.scratch.write("near.h", concat("#define NEAR ", 10 * number, '\n'));
  };
  const Arguments program =
      client({"--options", "-I " + cache.scratch / "inc",
              cache.scratch.write(
                  "k.cl", "#include <far.h>\n#include \"near.h\"\n"
                          "kernel void compute(global uint* out) {\n"
                          "  out[get_global_id(0)] = get_global_id(0) + NEAR + FAR;\n}\n")});
  define(1);
  REQUIRE(observe(cache, stack, program).verdict() == "stored");
  const std::string recorded = cache.scratch / "recorded";
  std::filesystem::rename(cache.root, recorded);

  define(2);
  const Json report(
      run_ok(native(cache, stack, {"--from-cache", "--source-dir", recorded})).output);
  CHECK(report["compiled"].integer() == 1);
  CHECK_THAT(report.dump(), !contains("no longer runs with"));
  define(1);
  const Observation first_run = observe(cache, stack, program);
  CHECK(first_run.verdict() == "hit");
  CHECK_THAT(first_run.result.output, contains(result_line(11)));
}

TEST_CASE("equal GPUs get one entry for each API, under their own keys, beside a named target") {
  Cache cache;
  cache.variables["CreateMultipleRootDevices"] = "2";
  const Stack stack = Stack::sid_gpu("dg2");
  const std::string file = test_program("add_seven.spv");
  const Json listed(run_ok(stack.wrap(cache.command("devices", {"--json"}))).output);
  REQUIRE(listed["devices"].items().size() == 4);
  for (const Json& device : listed["devices"].items()) {
    CHECK(device["target"].text() == "intel_gpu_acm_g10");
    CHECK(device["ip_version"].text().starts_with("12.55."));
    CHECK(device["why_not_cached"].is_null());
  }
  CHECK(listed["devices"].items().back()["api"].text() == "level_zero");

  const Json report(run_ok(native(cache, stack, {"--target", "acm_g10", "-j1", file})).output);
  CHECK(report["compiled"].integer() == 4);
  for (const Json& entry : report["entries"].items()) {
    if (entry["target"].text() != "native") {
      for (const ListedEntry& stored : cache.entries()) {
        if (stored.key == entry["key"].text()) {
          std::filesystem::remove(stored.path);
        }
      }
    }
  }
  CHECK(cache.entries().size() == 2);
  CHECK(observe(cache, stack, client({"--build-only", file})).verdict() == "hit");
  CHECK(observe(cache, stack, {test_program("level_zero/ze_linked"), file}).verdict() == "hit");
}

TEST_CASE("a DPC++ program whose links the drivers have precompiled builds nothing") {
  const std::string way = GENERATE("cpu", "opencl", "level_zero");
  CAPTURE(way);
  const Stack stack = way == "cpu" ? Stack::intel_cpu() : Stack::sid_gpu("dg2");
  Cache cache;
  Arguments program = {test_program("forms_bfloat16")};
  const Json report(
      run_ok(native(cache, stack, {"--api", way == "cpu" ? "opencl" : way, program[0]})).output);
  // On the CPU, the compiles of the link's two inputs have entries too.
  const int entries = way == "cpu" ? 3 : 1;
  CHECK(report["compiled"].integer() == entries);

  if (way != "cpu") {
    cache.variables["ONEAPI_DEVICE_SELECTOR"] = way + ":gpu";
    program.emplace_back("--build-only");
  }
  cache.variables["SYCLCACHE_MODE"] = "require-hit";
  const Stats added = observe(cache, stack, program).added;
  CHECK(added.hits == entries);
  CHECK(added.builds == 0);
}

TEST_CASE("a driver precompiles a Level Zero link whose inputs' options run together") {
  const Stack stack = Stack::sid_gpu("dg2");
  Cache cache{.variables = {{"SYCL_PROGRAM_COMPILE_OPTIONS", "-DA"},
                            {"ONEAPI_DEVICE_SELECTOR", "level_zero:gpu"}}};
  const std::string program = test_program("forms_bfloat16");
  run_ok(native(cache, stack, {"--api", "level_zero", program}));
  CHECK(observe(cache, stack, {program, "--build-only"}).verdict() == "hit");
}

TEST_CASE("a driver precompiles a Level Zero module that has imports") {
  const Cache cache;
  const Json report(run_ok(native(cache, Stack::sid_gpu("dg2"),
                                  {"--api", "level_zero", "--options",
                                   "-library-compilation -ze-take-global-address",
                                   test_program("level_zero/importer.spv")}))
                        .output);
  CHECK(report["compiled"].integer() == 1);
}

TEST_CASE("a driver's error fails that input alone, and what it does not take is reported") {
  const Cache cache;
  const auto result =
      run(native(cache, Stack::pocl(),
                 {cache.scratch.write("bad.cl", "kernel void k() { undeclared_name; }"),
                  write_kernel(cache.scratch, 1), test_program("add_seven.spv")}));
  CAPTURE(result);
  CHECK(result.status == 1);
  const Json report(result.output);
  CHECK(report["compiled"].integer() == 1);
  CHECK_THAT(report["entries"].items().at(1)["log"].text(), contains("undeclared_name"));
  CHECK(report["omissions"].items().at(0)["kind"].text() == "not_needed");
}

TEST_CASE("a driver that crashes or hangs fails that input alone") {
  const auto [pragma, message] = GENERATE(
      table<std::string, std::string>({{"crash", "crashed with signal"}, {"", "timeout"}}));
  const Cache cache;
  const std::string good = write_kernel(cache.scratch, 1);
  run_ok(native(cache, Stack::debian12_gpu("pvc"), {"--api", "opencl", good}));
  // Clang crashes on request, and has no limit on the work of its preprocessor.
  std::string source = "#pragma clang __debug crash\n";
  if (pragma.empty()) {
    source = "#define A0 +0\n";
    for (int level = 1; level <= 40; ++level) {
      source += concat("#define A", level, " A", level - 1, " A", level - 1, '\n');
    }
    source += "#if A40\n#endif\n";
  }
  const auto result = run(native(cache, Stack::debian12_gpu("pvc"),
                                 {"--api", "opencl", "--timeout", pragma.empty() ? "1s" : "0", good,
                                  cache.scratch.write("bad.cl", source)}));
  CAPTURE(result);
  CHECK(result.status == 1);
  CHECK(Json(result.output)["cached"].integer() == 1);
  CHECK_THAT(result.output, contains(message));
  CHECK(cache.litter().empty());
}

TEST_CASE("with no device, the list is empty and native is refused") {
  Cache cache;
  cache.variables["OCL_ICD_VENDORS"] = cache.scratch.folder("vendors");
  CHECK(cache.json("devices", {"--api", "opencl"})["devices"].items().empty());
  const auto result = cache.cli(
      "precompile", {"--target", "native", "--api", "opencl", test_program("add_seven.spv")});
  CHECK(result.status == 2);
  CHECK_THAT(result.errors, contains("finds no device"));
}

TEST_CASE("the list of targets says which of them an ocloc can do") {
  need_installed(debian_ocloc);
  Cache cache;
  const Json old = cache.json("targets", {"--ocloc", debian_ocloc})["targets"];
  CHECK(entry_named(old, "intel_gpu_pvc")["supported"].boolean());
  CHECK(entry_named(old, "intel_gpu_pvc")["ip_version"].text() == "12.60.7");
  CHECK_THAT(entry_named(old, "intel_gpu_acm_g10")["aliases"].dump(), contains("dg2_g10"));
  CHECK_FALSE(entry_named(old, "intel_gpu_bmg_g21")["supported"].boolean());
  const Json current = cache.json("targets", {"--ocloc", sid_ocloc()})["targets"];
  CHECK(entry_named(current, "intel_gpu_bmg_g21")["supported"].boolean());
  CHECK_FALSE(entry_named(current, "intel_gpu_skl")["supported"].boolean());
  CHECK(cache.cli("targets", {"--ocloc", "./absent"}).status == 2);

  os::Command without_ocloc = cache.command("targets");
  without_ocloc.environment["PATH"] = cache.scratch.folder("empty");
  const os::ProcessResult result = run_ok(without_ocloc);
  CHECK_THAT(result.output, contains("intel_gpu_bmg_g21"));
  CHECK_THAT(result.errors, contains("no ocloc") && contains("intel-ocloc"));
}

TEST_CASE("the benchmark of precompiling runs") {
  need_installed(debian_ocloc);
  // Skips where there is no compiler for SPIR-V.
  test_program("add_seven.spv");
  const Scratch scratch;
  const Arguments benchmark = {concat(paths::source_dir, "/scripts/benchmark-precompile"),
                               "--brief", "--built", paths::build_dir};
  CHECK_THAT(run_ok(clean_command(scratch, benchmark)).output,
             contains("Speed-up: ") && contains("Idle pass: "));
}

} // namespace syclcache::test
