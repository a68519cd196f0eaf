#pragma once

#include "admin/explain/explain.hpp"
#include "doctor/findings.hpp"
#include "doctor/program/processes.hpp"

// This header turns one run of a program into the report of `syclcache doctor -- PROGRAM`.
namespace syclcache::doctor {

/// ProcessReport holds one process and its use of each API.
struct ProcessReport {
  Process process;
  ApiTable<ApiUse> apis;
};

/// ProgramReport holds everything that is reported of the run.
struct ProgramReport {
  /// These are only the processes that have loaded OpenCL or Level Zero, or have used the cache.
  std::vector<ProcessReport> processes;
  /// These are the latest misses and uncacheable builds, the newest first.
  std::vector<admin::Explanation> misses;
  Findings findings;
};

/// Makes the report from the hooks' events and from what the watch has seen. `wait_status` is the
/// command's, as waitpid() gives it.
ProgramReport report_on_program(std::span<const Event> events, const ProcessWatch& watch,
                                int wait_status, const Settings& settings);

} // namespace syclcache::doctor
