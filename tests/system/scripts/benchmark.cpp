#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/stack.hpp"

namespace syclcache::test {
namespace {

os::Command benchmark(const Scratch& scratch, Arguments arguments) {
  arguments.insert(arguments.begin(),
                   {concat(paths::source_dir, "/scripts/benchmark"), "--built", paths::build_dir});
  return clean_command(scratch, arguments);
}

} // namespace

TEST_CASE("the benchmark against the other caches runs and draws its chart", "[timed]") {
  // These skip the test where the drivers are missing.
  Stack::intel_cpu();
  Stack::sid_gpu("pvc");
  const Scratch scratch;
  const std::string chart = scratch / "chart.svg";
  const std::string output = run_ok(benchmark(scratch, {"--brief", "--chart", chart})).output;

  for (const char* row : {"no cache", "DPC++'s cache", "driver's cache", "syclcache"}) {
    CHECK_THAT(output, contains(concat("\n  ", row, ' ')));
    CHECK_THAT(read_file(chart), contains(concat('>', row, "</text>")));
  }
  // What is counted holds on any machine, unlike what is timed.
  CHECK_THAT(output, contains("met    compiles: 1 ") && contains("met    calls: 5 ") &&
                         contains("met    calls that write: 0 "));
}

TEST_CASE("the benchmark names a section that it does not know", "[timed]") {
  const Scratch scratch;
  const os::ProcessResult result = run(benchmark(scratch, {"tepid"}));
  CHECK(result.status == 2);
  CHECK_THAT(result.errors, contains("there is no section or option 'tepid'"));
}

} // namespace syclcache::test
