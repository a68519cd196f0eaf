#pragma once

#include "cache/cache.hpp"
#include "precompile/jobs.hpp"
#include "precompile/output_folder.hpp"
#include "precompile/scheduler.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace syclcache {

enum class EntryState { Compiled, Cached, Failed, Pending };

/// "compiled", "cached", "failed" or "pending".
std::string_view name_of(EntryState state);

/// What has become of an order.
struct EntryResult {
  const Order* order;
  EntryState state = EntryState::Pending;
  /// For people; empty unless it failed.
  std::string failure;
  /// The binary's path in the output folder, if it was written.
  std::string output;
};

struct JobResult {
  const Job* job = nullptr;
  /// One for each of the job's orders.
  std::vector<EntryResult> entries;
  /// Zero and empty if the compiler did not have to run.
  os::Duration compile_time{};
  std::string log;

  bool has(EntryState state) const;
  bool is_pending() const { return has(EntryState::Pending); }
};

enum class SurveyUse {
  /// Nothing at all is written.
  LookOnly,
  /// Entries that are found count as used, so that they are not the next to be evicted.
  KeepEntries,
};

/// Finds out which entries are cached and which are pending, in the jobs' order. Those that are
/// cached go into `output`, which may be null.
std::vector<JobResult> survey_jobs(const Cache& cache, std::span<const Job> jobs, SurveyUse use,
                                   const OutputFolder* output);

struct RunOptions {
  Capacity capacity;
  /// For each compilation.
  std::optional<os::Duration> timeout;
  const OutputFolder* output = nullptr;
  /// It is false where the cache holds the records from which the jobs were made.
  bool may_evict = true;
  /// Called as each pending job ends, from one thread at a time.
  std::function<void(const JobResult&)> on_result;
};

/// Throws InvalidValue, with the remedy, unless entries can be written under these settings.
void check_cache_is_writable(const Settings& settings);

/// Makes the entries that a survey found pending. A job that fails does not stop the others.
void run_jobs(Cache& cache, std::span<JobResult> results, const RunOptions& options);

} // namespace syclcache
