#pragma once

#include "cli/verb.hpp"
#include "doctor/program/report.hpp"

#include <variant>

namespace syclcache::cli {

struct WatchedRun {
  /// It is as waitpid() gives it.
  int wait_status = 0;
  doctor::ProgramReport report;
};

/// Runs the invocation's command as `run` does, and reports on it. With --json, the command's
/// output goes to standard error. If it cannot be started, this says why and returns the status for
/// that.
std::variant<WatchedRun, ExitStatus> run_watched(const Invocation& invocation);

} // namespace syclcache::cli
