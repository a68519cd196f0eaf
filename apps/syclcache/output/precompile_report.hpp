#pragma once

#include "precompile/ocloc.hpp"
#include "precompile/runner.hpp"

#include <span>

namespace syclcache::cli {

struct PrecompileReport {
  std::span<const JobResult> results;
  std::span<const Omission> omissions;
  /// Null if no target is named.
  const Ocloc* ocloc = nullptr;
  bool for_any_driver = false;
  bool for_devices = false;
  bool is_dry_run = false;

  std::size_t count(EntryState state) const;
};

enum class ResultLines { All, OnlyFailures };

/// One line for the entries that fared alike, and the log after a failure.
void print_job_result(const JobResult& result, ResultLines lines);

/// What comes after the jobs' own lines: omissions, guesses and the totals.
void print_summary(const PrecompileReport& report);

void print_json(const PrecompileReport& report);

} // namespace syclcache::cli
