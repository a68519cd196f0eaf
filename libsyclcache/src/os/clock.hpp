#pragma once

#include <chrono>
#include <ctime>

// This header has the library's types for time, and its clocks.
namespace syclcache::os {

using Duration = std::chrono::nanoseconds;

/// Holds a wall-clock time, such as a file's date. Other hosts' clocks may disagree with ours.
using Time = std::chrono::sys_time<Duration>;

inline Time now() {
  return std::chrono::system_clock::now();
}

/// Returns how long the calling thread has computed. Time that it has spent waiting, for a core or
/// for anything else, does not count.
inline Duration thread_processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// Measures the time since its construction. Setting the system's clock does not affect it.
class Stopwatch {
public:
  Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace syclcache::os
