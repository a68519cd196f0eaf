// That the other tests would notice a sanitizer's report.
#include "support/catch.hpp"
#include "support/sanitizers.hpp"
#include "support/stack.hpp"

#include <map>

namespace syclcache::test {

TEST_CASE("a report arrives from a process whose status and output are lost", "[sanitizer]") {
#ifdef __SANITIZE_THREAD__
  const std::map<std::string, std::string> findings = {{"race", "data race"}};
#else
  const std::map<std::string, std::string> findings = {
      {"heap-overflow", "heap-buffer-overflow"},
      {"integer-overflow", "signed-integer-overflow"},
      {"leak", "detected memory leaks"}};
#endif
  const Scratch scratch;
  for (const Stack& stack : {Stack::pocl(), Stack::sid_gpu("pvc")}) {
    for (const auto& [mistake, finding] : findings) {
      run_ok(stack.wrap(clean_command(scratch, {"sh", "-c", R"("$0" "$1" 2>/dev/null; true)",
                                                test_program("flawed"), mistake})));
      CHECK_THAT(take_sanitizer_reports(), contains(finding) && contains("flawed.cpp"));
    }
  }
}

} // namespace syclcache::test
