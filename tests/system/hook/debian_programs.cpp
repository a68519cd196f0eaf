// Programs and libraries from Debian, which know nothing of syclcache.
#include "support/catch.hpp"
#include "support/observation.hpp"

namespace syclcache::test {
namespace {

struct Outputs {
  std::string bare;
  std::string cold;
  std::string warm;
};

/// Checks that the cold run stores each of the client's programs, and that the warm run hits it.
Outputs run_bare_cold_and_warm(const Stack& stack, const Arguments& client, int programs) {
  const Cache cache;
  const os::ProcessResult bare = expect_success(run_bare(stack, client));
  const Observation cold = observe(cache, stack, client);
  CHECK(cold.verdict() == "stored");
  CHECK(cold.added.stores == programs);
  const Observation warm = observe(cache, stack, client);
  CHECK(warm.verdict() == "hit");
  CHECK(warm.added.hits == programs);
  return {bare.output, cold.result.output, warm.result.output};
}

/// clpeak's report with its measurement, which must be above zero, left out.
std::string without_latency(const std::string& report) {
  const std::string label = "Kernel launch latency : ";
  REQUIRE_THAT(report, contains(label));
  const std::size_t start = report.find(label) + label.size();
  std::size_t length = 0;
  CHECK(std::stod(report.substr(start), &length) > 0);
  return report.substr(0, start) + report.substr(start + length);
}

} // namespace

TEST_CASE("clpeak reports the same bare, cold and warm", "[long]") {
  const std::string clpeak = "/usr/bin/clpeak";
  need_installed(clpeak);
  // Every one of its tests builds all of its kernels. This one is the shortest.
  const auto [bare, cold, warm] =
      run_bare_cold_and_warm(each_stack_that_runs_kernels(), {clpeak, "--kernel-latency"}, 1);
  CHECK(without_latency(cold) == without_latency(bare));
  CHECK(without_latency(warm) == without_latency(bare));
}

TEST_CASE("OpenCV's OpenCL filters give the same images bare, cold and warm", "[long]") {
  const auto [bare, cold, warm] =
      run_bare_cold_and_warm(each_stack_that_runs_kernels(),
                             {"env", "OPENCV_OPENCL_DEVICE=:CPU:", "OPENCV_OPENCL_CACHE_ENABLE=0",
                              test_program("clients/opencv_filters")},
                             4);
  CHECK_THAT(bare, contains("threshold correct"));
  CHECK(cold == bare);
  CHECK(warm == bare);
}

TEST_CASE("CLBlast's routines are right bare, cold and warm") {
  const auto [bare, cold, warm] = run_bare_cold_and_warm(
      each_stack_that_runs_kernels(), {test_program("clients/clblast_routines")}, 2);
  CHECK(bare == "dot correct\naxpy correct\n");
  CHECK(cold == bare);
  CHECK(warm == bare);
}

} // namespace syclcache::test
