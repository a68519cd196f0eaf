#pragma once

#include "admin/explain/explain.hpp"
#include "doctor/findings.hpp"
#include "doctor/program/processes.hpp"

// What `syclcache doctor -- PROGRAM` makes of a run.
namespace syclcache::doctor {

struct ProcessReport {
  Process process;
  ApiUse opencl;
  ApiUse level_zero;

  const ApiUse& of(Api api) const { return api == Api::OpenCl ? opencl : level_zero; }
};

struct ProgramReport {
  /// Only those that have loaded OpenCL or Level Zero, or have used the cache.
  std::vector<ProcessReport> processes;
  /// The latest misses and uncacheable builds, the newest first.
  std::vector<admin::Explanation> misses;
  Findings findings;
};

/// `wait_status` is the command's, as waitpid() gives it.
ProgramReport report_on_program(std::span<const Event> events, const ProcessWatch& watch,
                                int wait_status, const Settings& settings);

} // namespace syclcache::doctor
