#pragma once

#include "cache/resolution.hpp"
#include "os/fork.hpp"

// A deferred request is compiled later than the program asked for it: when it creates a kernel.
// That may be at a moment, or on a thread, at which the program alone would never have compiled.

namespace syclcache {

/// Returns whether the plan is for a part of a deferred request, or for its whole.
bool is_late(const LookupPlan& plan);

/// Notes that this thread of the host's has asked for a build, whether or not that is deferred.
void note_building_thread();

/// Keeps a late build apart from all other builds, on a driver that needs it. It does so only for a
/// host that builds on one thread, since one that builds on several counts on their speed.
class CompilerTurn {
public:
  explicit CompilerTurn(const LookupPlan& plan);

private:
  std::unique_lock<os::SharedMutex> alone_;
  std::shared_lock<os::SharedMutex> beside_others_;
};

/// Call this after a driver has worked. Compilers make static objects as they go, and exit()
/// destroys those before the older ones of the host, whose destructors may still create kernels.
void watch_for_exit();

/// Returns whether exit() may have destroyed a part of a compiler, so that another process has to
/// do a late build.
bool is_exiting();

} // namespace syclcache
