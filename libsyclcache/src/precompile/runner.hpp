#pragma once

#include "precompile/jobs.hpp"
#include "runtime/cache.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace syclcache {

enum class EntryState { Compiled, Cached, Failed };

/// "compiled", "cached" or "failed".
std::string_view name_of(EntryState state);

/// What became of one input for one target and API.
struct EntryResult {
  Api api;
  Digest key;
  EntryState state = EntryState::Failed;
  /// For people; empty unless it failed.
  std::string failure;
};

struct JobResult {
  const Job* job = nullptr;
  /// In the order of the job's APIs.
  std::vector<EntryResult> entries;
  /// Zero and empty if ocloc did not have to run.
  os::Duration compile_time{};
  std::string log;
};

struct RunOptions {
  /// From ocloc_environment().
  Fields settings;
  bool for_any_driver = false;
  std::size_t parallel_jobs = 1;
  /// For each run of ocloc.
  std::optional<os::Duration> timeout;
  /// Called as each job ends, from one thread at a time. It must not throw.
  std::function<void(const JobResult&)> on_result;
};

/// Throws InvalidValue, with the remedy, unless entries can be written under these settings.
void check_cache_is_writable(const Settings& settings);

/// Fills the cache. A job that fails does not stop the others. The results are in the jobs' order.
std::vector<JobResult> run_jobs(Cache& cache, const Ocloc& ocloc, std::span<const Job> jobs,
                                const RunOptions& options);

} // namespace syclcache
