#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#endif

#include "os/environment.hpp"
#include "support/sanitizers.hpp"
#include "support/skip.hpp"

#include <cstdio>

namespace {

/// SKIP_RETURN_CODE in tests/CMakeLists.txt. Catch2 3 sets that to 4, whatever it is told.
constexpr int skipped_status = 4;

bool skipped = false;

} // namespace

void syclcache::test::skip(const std::string& reason) {
  if (os::value_of(os::current_environment(), "CI") == "true") {
    FAIL("No test may be skipped where CI=true: " << reason);
  }
  // scripts/test collects these lines for its summary.
  std::printf("SKIPPED: %s\n", reason.c_str());
  skipped = true;
  // Catch2 2 has no SKIP. This exception leaves the test case without recording a failure.
  throw Catch::TestFailureException{};
}

// NOLINTNEXTLINE(bugprone-exception-escape): an abort fails the test, as it should
int main(int argc, char** argv) {
  const int failures = Catch::Session().run(argc, argv);
  const std::string reports = syclcache::test::take_sanitizer_reports();
  std::fputs(reports.c_str(), stdout);
  if (failures != 0 || !reports.empty()) {
    return 1;
  }
  return skipped ? skipped_status : 0;
}
