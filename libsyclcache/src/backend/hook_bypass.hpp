#pragma once

#include <utility>

// Under `syclcache run`, the linked library's calls to the driver pass through a hook, which would
// count them again and wait for the lease that this very thread holds. So each hook has a function
// that gives the address of a flag of the calling thread, and passes all builds straight on while
// that is set. It is the library that looks for the hook, so other programs pay nothing.
namespace syclcache {

/// A hook's function that returns the address of the calling thread's flag.
using BusyFlag = bool* (*)();

/// The name under which the OpenCL layer offers its BusyFlag. It is offered as an extension
/// function, since the layer's symbols are not global.
inline constexpr char opencl_busy_flag_name[] = "syclcache_opencl_busy";
/// The name under which the Level Zero preload library exports its BusyFlag.
inline constexpr char level_zero_busy_flag_name[] = "syclcache_level_zero_busy";

/// Makes the hook pass on this thread's builds for as long as the object lives.
class HookBypass {
public:
  /// `flag` is null if there is no hook.
  explicit HookBypass(BusyFlag flag)
      : flag_(flag != nullptr ? flag() : nullptr),
        was_set_(flag_ != nullptr && std::exchange(*flag_, true)) {}
  HookBypass(const HookBypass&) = delete;
  HookBypass& operator=(const HookBypass&) = delete;

  ~HookBypass() {
    if (flag_ != nullptr) {
      *flag_ = was_set_;
    }
  }

private:
  bool* flag_;
  bool was_set_;
};

} // namespace syclcache
