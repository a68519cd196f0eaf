#pragma once

#include "os/clock.hpp"
#include "worker/capacity.hpp"

#include <bitset>
#include <map>
#include <string>
#include <vector>

#include <sched.h>

// Measures how many cores nobody else is using. Idle priority alone would not do: it does not reach
// across control groups or terminal sessions, and does not keep a worker from using up a quota.
namespace syclcache {

using CoreSet = std::bitset<CPU_SETSIZE>;

/// Returns the cores on which a process may run, or none if it is gone.
CoreSet cores_of(pid_t process);
/// Keeps the calling thread, and the processes that it starts, to these cores.
void keep_to_cores(const CoreSet& cores);

/// Holds the kernel's totals at one moment.
struct LoadSample {
  /// Reads the totals. `root` is the folder that holds /proc and /sys, which only tests change.
  static LoadSample take(const std::string& root = {});

  std::chrono::steady_clock::time_point time;
  /// This is how long each core has been idle.
  std::map<std::size_t, os::Duration> idle;
  std::vector<ProcessorQuota> quotas;
};

/// The processor time that we can account for on some cores.
struct KnownLoad {
  os::Duration workers{};
  os::Duration programs{};
};

/// Returns how many workers these cores, and the quotas, had room for between two samples.
std::size_t room_for_workers(const LoadSample& before, const LoadSample& after,
                             const CoreSet& cores, const KnownLoad& known);

} // namespace syclcache
