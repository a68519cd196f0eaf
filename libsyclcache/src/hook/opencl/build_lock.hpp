#pragma once

#include <atomic>

namespace syclcache::opencl::layer {

/// The mutex under which a program is built. In a forked child it is free if one of the parent's
/// threads had it, since that thread does not exist there.
class BuildLock {
public:
  void lock() {
    for (unsigned holder = holder_; true; holder = holder_) {
      if (holder == generation_) {
        holder_.wait(holder);
      } else if (holder_.compare_exchange_strong(holder, generation_)) {
        return;
      }
    }
  }

  void unlock() {
    holder_ = 0;
    holder_.notify_all();
  }

  /// Whether a thread of this process has it.
  bool is_held() const { return holder_ == generation_; }

  /// To be called in the child of each fork.
  static void note_fork() { ++generation_; }

private:
  /// It is one greater in a child than in its parent.
  static constinit inline std::atomic<unsigned> generation_ = 1;
  /// The generation of the process that took the lock, or 0.
  std::atomic<unsigned> holder_ = 0;
};

} // namespace syclcache::opencl::layer
