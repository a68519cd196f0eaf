#pragma once

#include <csignal>

#include <pthread.h>

namespace syclcache::os {

/// Keeps signals from this thread while it lives. Threads that are started meanwhile inherit that.
class BlockedSignals {
public:
  explicit BlockedSignals(const sigset_t& signals) {
    ::pthread_sigmask(SIG_BLOCK, &signals, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  bool was_blocked_before(int signal) const { return sigismember(&previous_, signal) == 1; }

private:
  sigset_t previous_{};
};

inline sigset_t all_signals() {
  sigset_t signals;
  sigfillset(&signals);
  return signals;
}

inline sigset_t only_signal(int signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  return signals;
}

} // namespace syclcache::os
