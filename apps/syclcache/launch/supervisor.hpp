#pragma once

#include "cli/verb.hpp"
#include "os/clock.hpp"

#include <functional>

namespace syclcache::cli {

/// Runs `start` in a child, which ends with the status that it returns unless it executes another
/// program. Passes signals on to the child until that has ended, and returns its wait status.
///
/// `watch`, if there is one, is called again and again meanwhile, and returns the pause until its
/// next call. Orphans then become children of this process, so that they stay its descendants.
int supervise(const std::function<int()>& start, const std::function<os::Duration()>& watch = {});

/// Becomes the command. If that cannot be run, it says why, and returns the status that a shell
/// would have.
ExitStatus execute(const std::vector<std::string>& command, const os::Environment& environment);

/// Ends this process in the way that the wait status describes.
[[noreturn]] void end_like(int wait_status);

/// Also where the signal itself would not end us, and with no core file.
[[noreturn]] void end_by_signal(int signal);

} // namespace syclcache::cli
