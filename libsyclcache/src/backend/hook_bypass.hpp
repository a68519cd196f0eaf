#pragma once

#include "key/key.hpp"

// Under `syclcache run`, the linked library's calls to the driver pass through a hook, which would
// count them again and wait for the lease that this very thread holds. So each hook exports a
// function that gives the address of a flag of the calling thread, and passes all calls straight on
// while that is set. The library looks for the hook, so other programs pay nothing.
namespace syclcache {

using BusyFlag = bool* (*)();

/// Null if the API has no hook in this process. A hook is loaded before the first context exists,
/// and is never unloaded.
BusyFlag find_busy_flag(Api api);

/// While it lives, the hook leaves this thread's builds alone.
class HookBypass {
public:
  explicit HookBypass(BusyFlag flag);
  HookBypass(const HookBypass&) = delete;
  HookBypass& operator=(const HookBypass&) = delete;
  ~HookBypass();

private:
  bool* flag_;
  bool was_set_;
};

} // namespace syclcache
