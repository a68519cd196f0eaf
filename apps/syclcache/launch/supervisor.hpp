#pragma once

#include <functional>

namespace syclcache::cli {

/// Runs `start` in a child, which ends with the status that it returns unless it executes another
/// program. Passes signals on to the child until that has ended, and returns its wait status.
int supervise(const std::function<int()>& start);

/// Ends this process in the way that the wait status describes.
[[noreturn]] void end_like(int wait_status);

/// Also where the signal itself would not end us, and with no core file.
[[noreturn]] void end_by_signal(int signal);

} // namespace syclcache::cli
