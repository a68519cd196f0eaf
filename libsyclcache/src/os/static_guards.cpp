// The compiler calls these three functions around the initialisation of each static variable in a
// function, so that other threads wait for it. With those of the C++ runtime, a child that is
// forked at that moment would wait for ever. With ours it starts the initialisation again. They are
// hidden, so they serve only our own code and the libraries that we use as headers.
#include "os/fork.hpp"

namespace syclcache::os {

/// Gives a layout to the 64 bits that the compiler sets aside for each variable. They start as
/// zeros.
struct StaticGuard {
  /// The compiler tests this byte itself. The others are ours.
  std::atomic<std::uint8_t> is_done;
  /// This is the thread_number() of the thread that is initialising the variable, or 0.
  std::atomic<std::uint32_t> owner;
};
static_assert(sizeof(StaticGuard) == 8);

/// Returns 1 if the caller is to initialise the variable, and 0 once another thread has done so.
[[gnu::used]] int acquire_guard(StaticGuard* guard) noexcept asm("__cxa_guard_acquire");
/// Is called after an initialisation has succeeded.
[[gnu::used]] void release_guard(StaticGuard* guard) noexcept asm("__cxa_guard_release");
/// Is called after an initialisation has thrown.
[[gnu::used]] void abort_guard(StaticGuard* guard) noexcept asm("__cxa_guard_abort");

int acquire_guard(StaticGuard* guard) noexcept {
  // A thread that has finished stays the owner, so nobody starts again after it.
  while (guard->is_done == 0) {
    if (try_to_own(guard->owner)) {
      return 1;
    }
  }
  return 0;
}

void release_guard(StaticGuard* guard) noexcept {
  guard->is_done = 1;
}

void abort_guard(StaticGuard* guard) noexcept {
  guard->owner = 0;
}

} // namespace syclcache::os
