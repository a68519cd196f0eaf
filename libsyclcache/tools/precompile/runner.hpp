#pragma once

#include "admin/parallel.hpp"
#include "cache/cache.hpp"
#include "precompile/jobs.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// These functions look planned entries up in the cache, and compile those that are missing.
namespace syclcache {

/// Puts into a new entry's details the program that it is for, and about how long the build would
/// have taken that program.
void amend_details(EntryDetails& details, const PredictedBuild& build, os::Duration net_time);

/// An OutputFolder receives native binaries for the linked library to register. Each goes to
/// FOLDER/TARGET/API/NAME-KEY.bin, with a .prop file of its properties beside it. The folder may be
/// shared between threads and between processes.
class OutputFolder {
public:
  /// Creates the folder. Throws InvalidValue if it cannot be written to.
  explicit OutputFolder(std::string path);

  /// Writes the binary and returns its path. An unlinked object is of no use by itself, so for one
  /// it writes nothing and returns "". Throws std::system_error or FormatError.
  std::string write(const PlannedEntry& planned, std::string_view binary) const;

private:
  std::string path_;
};

/// EntryState tells what has happened to a planned entry. A pending one has yet to be compiled.
enum class EntryState { Compiled, Cached, Failed, Pending };

/// Returns "compiled", "cached", "failed" or "pending".
std::string_view name_of(EntryState state);

/// EntryResult is the outcome for one planned entry.
struct EntryResult {
  const PlannedEntry* planned;
  EntryState state = EntryState::Pending;
  /// This message tells the user why it failed, and is otherwise empty.
  std::string failure;
  /// This is the binary's path in the output folder, if it was written there.
  std::string output;
  /// If the entry has just been compiled, this is its disk space.
  std::uint64_t size = 0;
};

/// CompileJobResult is the outcome of one job.
struct CompileJobResult {
  const CompileJob* job = nullptr;
  /// There is one result for each of the job's entries.
  std::vector<EntryResult> entries;
  /// The times are zero, and the log is empty, if the compiler did not have to run.
  os::Duration compile_time{};
  os::Duration processor_time{};
  std::string log;

  bool has(EntryState state) const;
  bool is_pending() const { return has(EntryState::Pending); }
};

/// Estimates what the pending ones among these jobs will take, if so many can compute at once.
Expense estimate_jobs(std::span<const CompileJobResult> results, std::size_t at_once);

/// Adds up what these jobs have taken. `time` is how long they have run together.
Expense expense_of_jobs(std::span<const CompileJobResult> results, os::Duration time);

/// LookupMode says whether a lookup may leave a trace in the cache.
enum class LookupMode {
  /// Nothing at all is written.
  ReadOnly,
  /// Entries that are found count as used, so that they are not the next to be evicted.
  MarkAsUsed,
};

/// Returns a result for each job, in which every entry is either cached or pending. The cached
/// binaries are also written to `output`, unless that is null.
std::vector<CompileJobResult> look_up_jobs(const Cache& cache, std::span<const CompileJob> jobs,
                                           LookupMode use, const OutputFolder* output);

/// RunOptions controls run_jobs().
struct RunOptions {
  admin::Capacity capacity;
  /// The timeout applies to each compilation.
  std::optional<os::Duration> timeout;
  const OutputFolder* output = nullptr;
  /// Set this to false if the cache holds the records from which the jobs were made.
  bool may_evict = true;
  /// This is called as each pending job ends, from one thread at a time.
  std::function<void(const CompileJobResult&)> on_result;
};

/// Throws InvalidValue, with the remedy, unless entries can be written under these settings.
void check_cache_is_writable(const Settings& settings);

/// Compiles and stores the entries that look_up_jobs() found pending, and updates their results. A
/// job that fails does not stop the others.
void run_jobs(Cache& cache, std::span<CompileJobResult> results, const RunOptions& options);

} // namespace syclcache
