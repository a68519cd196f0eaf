#pragma once

#include <cstddef>
#include <functional>

namespace syclcache {

/// Says how little of a busy core a thread gets, and the processes that it starts.
enum class Priority {
  /// It gets a small share, so that it ends in the end.
  Low,
  /// It gets next to nothing.
  Idle,
};

/// Runs a function on a thread that nobody waits for, since it may be starved. An exception ends
/// the thread, and is logged.
void run_in_background(Priority priority, std::function<void()> work);

/// Returns how many such threads have yet to end.
std::size_t background_thread_count();

} // namespace syclcache
