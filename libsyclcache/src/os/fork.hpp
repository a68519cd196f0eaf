#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>
#include <shared_mutex>

// A host may fork at any moment, and the child has only the thread that did so. What the others
// were doing is never finished there. Two rules keep the child from hanging or crashing: a lock is
// an os::Mutex, and shared data is changed under an os::DeferredFork.
namespace syclcache::os {

/// Returns a number, never 0, that no other thread of this process or of its ancestors has had.
std::uint32_t thread_number();

/// Whether the thread with this number was left behind in an ancestor of this process.
bool was_lost_in_fork(std::uint32_t thread);

/// Puts this thread's number into `owner` if that is 0 or a lost thread's. Otherwise it sleeps for
/// a moment and returns false.
bool try_to_own(std::atomic<std::uint32_t>& owner);

/// While it lives, another thread's fork waits, so that no child sees a change half made. It does
/// not keep other threads out. Keep it short: neither call a driver nor take a lock under it.
class DeferredFork {
public:
  DeferredFork();
  DeferredFork(const DeferredFork&) = delete;
  DeferredFork& operator=(const DeferredFork&) = delete;
  ~DeferredFork();
};

/// How many forks have led to this process. Only fork.cpp changes it.
extern constinit std::atomic<std::uint32_t> fork_depth;

/// A mutex that is free in a forked child, unless the thread that forked holds it.
template <class Native>
class BasicMutex {
public:
  void lock() {
    native().lock();
    owner_.store(thread_number(), std::memory_order_relaxed);
  }

  void unlock() {
    Native& mutex = native();
    owner_.store(0, std::memory_order_relaxed);
    mutex.unlock();
  }

  /// A thread must not fork while it shares the lock.
  void lock_shared() { native().lock_shared(); }
  void unlock_shared() { native_.unlock_shared(); }

private:
  Native& native() {
    if (depth_.load(std::memory_order_acquire) != fork_depth.load(std::memory_order_relaxed)) {
      renew();
    }
    return native_;
  }

  [[gnu::cold]] void renew() {
    static constinit std::atomic<std::uint32_t> renewer = 0;
    while (!try_to_own(renewer)) {
    }
    if (depth_ != fork_depth) {
      if (owner_ == 0 || was_lost_in_fork(owner_)) {
        new (&native_) Native;
        owner_ = 0;
      }
      depth_ = fork_depth.load();
    }
    renewer = 0;
  }

  Native native_;
  /// The thread that holds it alone, or 0.
  std::atomic<std::uint32_t> owner_ = 0;
  /// The fork_depth of the process that has used it last.
  std::atomic<std::uint32_t> depth_ = fork_depth.load(std::memory_order_relaxed);
};

using Mutex = BasicMutex<std::mutex>;
using SharedMutex = BasicMutex<std::shared_mutex>;

} // namespace syclcache::os
