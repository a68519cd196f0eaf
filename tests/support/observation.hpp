#pragma once

#include "support/cache.hpp"

namespace syclcache::test {

/// What one command printed, and what it added to the cache's counters.
struct Observation {
  os::ProcessResult result;
  Stats added;

  /// What became of all its builds: "hit", "stored", "not stored" or "uncacheable". For a mixture,
  /// or no build at all, the counters in words.
  std::string verdict() const;
};

/// Throws unless the command succeeds.
Observation observe(const Cache& cache, const os::Command& command);

/// Of `syclcache run -- PROGRAM...` on that driver.
Observation observe(const Cache& cache, const Stack& stack, Arguments program);

/// The value of a field of the entry's key, as `syclcache show` reports it. Empty if it has none.
std::string field_of_key(const Cache& cache, const std::string& key, std::string_view name);

/// Like GENERATE, it makes the test case run once for each.
Stack each_stack_that_runs_kernels();

/// The program on that driver, without syclcache.
os::ProcessResult run_bare(const Stack& stack, Arguments program);

} // namespace syclcache::test
