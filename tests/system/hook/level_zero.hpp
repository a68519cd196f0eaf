#pragma once

#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"

#include <ostream>

namespace syclcache::test {

/// Each has its own loader: 1.8 for Debian 12's driver, and a current one for sid's.
enum class Driver { Debian12, Sid };

inline std::ostream& operator<<(std::ostream& stream, Driver driver) {
  return stream << (driver == Driver::Sid ? "sid" : "Debian 12");
}

/// Through Level Zero, Debian 12's driver creates kernels only on a simulated tgllp or dg1.
inline Stack gpu_of(Driver driver) {
  return driver == Driver::Sid ? Stack::sid_gpu("pvc") : Stack::debian12_gpu("tgllp");
}

inline Stack other_gpu_of(Driver driver) {
  return driver == Driver::Sid ? Stack::sid_gpu("dg2") : Stack::debian12_gpu("dg1");
}

/// Something from tests/programs/level_zero.
inline std::string ze_file(std::string_view name) {
  return test_program(concat("level_zero/", name));
}

/// The client that is linked to the loader.
inline Arguments ze_client(Arguments arguments) {
  arguments.insert(arguments.begin(), ze_file("ze_linked"));
  return arguments;
}

/// Checks that the program prints the same bare, cold and warm, and that it builds nothing when
/// warm. Returns what it prints.
inline std::string check_cached(const Cache& cache, const Stack& stack, const Arguments& program) {
  const std::string bare = run_bare(stack, program).output;
  for (const char* verdict : {"stored", "hit"}) {
    const Observation run = observe(cache, stack, program);
    CHECK(run.verdict() == verdict);
    CHECK(run.result.output == bare);
  }
  return bare;
}

} // namespace syclcache::test
