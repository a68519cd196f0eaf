#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>
#include <shared_mutex>

// This header makes shared state safe across fork(). The host program may fork at any moment, and
// the child has only the thread that did so. What the other threads were doing is never finished
// there. Two rules keep the child from hanging or crashing: use os::Mutex for every lock, and
// change shared data only while holding an os::DeferredFork.
namespace syclcache::os {

/// Returns a number, never 0, that no other thread of this process or of its ancestors has had.
std::uint32_t thread_number();

/// Returns whether the thread with this number was left behind in an ancestor of this process.
bool was_lost_in_fork(std::uint32_t thread);

/// Puts this thread's number into `owner` if that is 0 or a lost thread's. Otherwise it sleeps for
/// a moment and returns false.
bool try_to_own(std::atomic<std::uint32_t>& owner);

/// Makes another thread's fork() wait while this object exists, so that no child sees a half-made
/// change. It does not exclude other threads. Hold it briefly, and neither call a driver nor take a
/// lock meanwhile.
class DeferredFork {
public:
  DeferredFork();
  DeferredFork(const DeferredFork&) = delete;
  DeferredFork& operator=(const DeferredFork&) = delete;
  ~DeferredFork();
};

/// Counts the forks that have led to this process. Only fork.cpp changes it.
extern constinit std::atomic<std::uint32_t> fork_depth;

/// Wraps a mutex so that it is unlocked in a forked child, unless the thread that forked holds it.
template <class Native>
class BasicMutex {
public:
  void lock() {
    native().lock();
    owner_.store(thread_number(), std::memory_order_relaxed);
  }

  bool try_lock() {
    const bool is_locked = native().try_lock();
    if (is_locked) {
      owner_.store(thread_number(), std::memory_order_relaxed);
    }
    return is_locked;
  }

  void unlock() {
    Native& mutex = native();
    owner_.store(0, std::memory_order_relaxed);
    mutex.unlock();
  }

  /// A thread must not fork while it holds a shared lock.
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
  /// This is the number of the thread that holds the exclusive lock, or 0.
  std::atomic<std::uint32_t> owner_ = 0;
  /// This is the fork_depth of the process that used the mutex last.
  std::atomic<std::uint32_t> depth_ = fork_depth.load(std::memory_order_relaxed);
};

using Mutex = BasicMutex<std::mutex>;
using SharedMutex = BasicMutex<std::shared_mutex>;

/// Remembers a few values for the life of the process. It takes no lock and has no destructor, so
/// it works in a forked child and during exit. Threads that race may each compute a value.
template <class Name, class Value>
class Memo {
public:
  template <class Compute>
  const Value& get(const Name& name, const Compute& compute) {
    for (const Node* node = first_.load(); node != nullptr; node = node->next) {
      if (node->name == name) {
        return node->value;
      }
    }
    auto* node = new Node{name, compute(), first_.load()};
    while (!first_.compare_exchange_weak(node->next, node)) {
    }
    return node->value;
  }

private:
  struct Node {
    Name name;
    Value value;
    const Node* next;
  };
  std::atomic<const Node*> first_ = nullptr;
};

} // namespace syclcache::os
