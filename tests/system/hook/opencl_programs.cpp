// Unmodified OpenCL programs under `syclcache run`, on each real driver.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/paths.hpp"

#include <algorithm>

namespace syclcache::test {
namespace {

void check_second_run_hits(const Stack& stack, const Arguments& program,
                           const std::string& output) {
  const Cache cache;
  CHECK(cache.run_ok(stack, program).output == output);
  CHECK(cache.run_ok(stack, program).output == output);
  const Stats stats = cache.stats();
  CHECK(stats.builds == 1);
  CHECK(stats.hits == 1);
  CHECK(stats.rejected == 0);
}

std::string source_file() {
  return concat(paths::source_dir, "/tests/programs/add_seven.cl");
}

void check_gpu_hits(const Stack& stack) {
  check_second_run_hits(stack, client({"--build-only", source_file()}), "built\n");
  check_second_run_hits(stack, client({"--build-only", test_program("add_seven.spv")}), "built\n");
}

void check_failed_build(const Stack& stack) {
  const Cache cache;
  const Arguments program = client(
      {cache.scratch.write("bad.cl", "kernel void compute(global uint* out) { *out = typo; }")});
  for (int attempt = 1; attempt <= 2; ++attempt) {
    const os::ProcessResult result = run(cache.run_command(stack, program));
    CHECK(result.status == 1);
    CHECK_THAT(result.output, contains("clBuildProgram failed with -11"));
    CHECK_THAT(result.output, contains("undeclared identifier 'typo'"));
    CHECK(cache.stats().builds == attempt);
  }
  CHECK(cache.stats().stores == 0);
  CHECK(cache.entries().empty());
  CHECK(cache.litter().empty());
}

} // namespace

TEST_CASE("source is built once on PoCL") {
  check_second_run_hits(Stack::pocl(), client({source_file()}), result_line(7));
}

TEST_CASE("source and SPIR-V are built once on Debian 12's GPU driver") {
  check_gpu_hits(Stack::debian12_gpu("pvc"));
}

TEST_CASE("source and SPIR-V are built once on the current GPU driver") {
  check_gpu_hits(Stack::sid_gpu(GENERATE("pvc", "dg2")));
}

TEST_CASE("each set of options and of specialization constants gets its own code") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const std::string spirv = test_program("add_constant.spv");
  const std::string source = cache.scratch.write(
      "macro.cl",
      "kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0) + N; }");

  for (int pass = 0; pass < 2; ++pass) {
    CHECK(cache.run_ok(stack, client({spirv})).output == result_line(5));
    for (const int value : {8, 9}) {
      CHECK(cache.run_ok(stack, client({"--constant", "1", concat(value), spirv})).output ==
            result_line(value));
      CHECK(cache.run_ok(stack, client({"--options", concat("-DN=", value), source})).output ==
            result_line(value));
    }
    CHECK(cache.stats().builds == 5);
  }
  CHECK(cache.stats().hits == 5);
}

TEST_CASE("a failed build on PoCL gives the driver's error and log and is not stored") {
  check_failed_build(Stack::pocl());
}

TEST_CASE("a failed build on Intel's runtime gives its error and log and is not stored") {
  check_failed_build(Stack::intel_cpu());
}

TEST_CASE("an installation works from wherever it is moved") {
  const Stack stack = Stack::pocl();
  const Cache cache;
  const Scratch& scratch = cache.scratch;
  run_ok(clean_command(scratch,
                       {paths::cmake, "--install", paths::build_dir, "--prefix", scratch / "old"}));
  const std::string prefix = scratch / "new";
  run_ok(clean_command(scratch, {"mv", scratch / "old", prefix}));
  const auto installed = [&prefix](os::Command command) {
    std::ranges::replace(command.arguments, std::string(paths::cli), prefix + "/bin/syclcache");
    return run_ok(command).output;
  };

  const std::string variables = installed(cache.command("env"));
  CHECK_THAT(variables, contains(prefix + "/lib"));
  CHECK_THAT(variables, !contains(paths::hook_dir));

  CHECK(installed(cache.run_command(stack, client({source_file()}))) == result_line(7));
  cache.wait_for_entries();
  CHECK(installed(cache.run_command(stack, client({source_file()}))) == result_line(7));
  const Json stats(installed(cache.command("stats", {"--json"})));
  CHECK(stats["builds"].integer() == 1);
  CHECK(stats["hits"].integer() == 1);
}

} // namespace syclcache::test
