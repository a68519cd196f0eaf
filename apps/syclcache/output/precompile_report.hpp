#pragma once

#include "output/progress.hpp"
#include "precompile/precompile.hpp"

#include <optional>
#include <span>

// These print the output of `syclcache precompile`.
namespace syclcache::cli {

/// PrecompileProgress shows a progress bar while the jobs run, and prints their results as they
/// end. While the bar is on the same terminal, it prints only the failures. Of many jobs it prints
/// the failures, and a line for each twentieth of the work.
class PrecompileProgress {
public:
  /// `prints_results` is false if they are going to be printed as JSON instead. With `prints_all`,
  /// every job gets its line.
  PrecompileProgress(bool prints_results, bool prints_all)
      : prints_results_(prints_results), prints_all_(prints_all) {}

  /// Starts the bar, and prints the jobs that have nothing to compile, and the estimate.
  void start(std::span<const CompileJobResult> results, const Expense& estimate);

  /// Counts and prints a job that has ended. Call start() first.
  void advance(const CompileJobResult& result);

  /// Wipes the bar.
  void finish() { bar_.reset(); }

private:
  bool prints_results_;
  bool prints_all_;
  bool prints_successes_ = true;
  bool prints_stages_ = false;
  /// These are the estimates for all pending jobs, and for those of them that have ended.
  Expense total_;
  Expense done_;
  os::Stopwatch watch_;
  std::optional<Progress> bar_;
};

/// Prints what was left out, what was guessed, the time and disk space, and the totals. After a dry
/// run, which shows no progress, it first prints the jobs. Long lists are summarised unless
/// `prints_all` is set.
void print_precompile_summary(const PrecompileOptions& options, const PrecompileResult& result,
                              bool prints_all);

/// Prints the whole result as one JSON object.
void print_precompile_json(const PrecompileOptions& options, const PrecompileResult& result);

} // namespace syclcache::cli
