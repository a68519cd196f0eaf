#pragma once

#include "cli/verb.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

#include <functional>

// These functions start programs, wait for them, and deal with the signals that come meanwhile.
namespace syclcache::cli {

/// Runs `start` in a child, which ends with the status that it returns unless it executes another
/// program. Passes signals on to the child until that has ended, and returns its wait status.
///
/// `watch`, if there is one, is called again and again meanwhile, and returns the pause until its
/// next call. Orphans then become children of this process, so that they stay its descendants.
int supervise(const std::function<int()>& start, const std::function<os::Duration()>& watch = {});

/// Replaces this process with the command. If that cannot be run, it says why, and returns the
/// status that a shell would give.
ExitStatus execute(const std::vector<std::string>& command, const os::Environment& environment);

/// Ends this process in the way that the wait status describes.
[[noreturn]] void end_like(int wait_status);

/// Ends this process by the signal, with no core file. Where the signal cannot end it, the process
/// exits with the status that a shell would report.
[[noreturn]] void end_by_signal(int signal);

/// TimedRun is the result of run_with_time_limit().
struct TimedRun {
  os::ProcessResult process;
  /// The signal that asked us to end meanwhile, or 0. It has been consumed, and the caller must act
  /// on it.
  int interruption = 0;
};

/// Runs a program of ours for at most `limit`, with no input and with its output captured. Shortly
/// before the time is up, or at a signal that asks us to end, it gets SIGTERM so that it can clean
/// up. Our signal mask and dispositions are afterwards as before, since a job will inherit them.
/// Throws std::system_error.
TimedRun run_with_time_limit(std::vector<std::string> arguments, const os::Environment& environment,
                             os::Duration limit);

} // namespace syclcache::cli
