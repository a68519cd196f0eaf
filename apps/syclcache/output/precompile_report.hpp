#pragma once

#include "output/progress.hpp"
#include "precompile/precompile.hpp"

#include <optional>
#include <span>

// These print the output of `syclcache precompile`.
namespace syclcache::cli {

/// PrecompileProgress shows a progress bar while the jobs run, and prints their results as they
/// end. While the bar is on the same terminal, it prints only the failures.
class PrecompileProgress {
public:
  /// Pass false if the results are going to be printed as JSON instead.
  explicit PrecompileProgress(bool prints_results) : prints_results_(prints_results) {}

  /// Starts the bar, and prints the jobs that have nothing to compile.
  void start(std::span<const CompileJobResult> results);

  /// Counts and prints a job that has ended. Call start() first.
  void advance(const CompileJobResult& result);

  /// Wipes the bar.
  void finish() { bar_.reset(); }

private:
  bool prints_results_;
  bool prints_successes_ = true;
  std::optional<Progress> bar_;
};

/// Prints what was left out, what was guessed, and the totals. After a dry run, which shows no
/// progress, it first prints each job.
void print_precompile_summary(const PrecompileOptions& options, const PrecompileResult& result);

/// Prints the whole result as one JSON object.
void print_precompile_json(const PrecompileOptions& options, const PrecompileResult& result);

} // namespace syclcache::cli
