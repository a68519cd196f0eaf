#pragma once

#include <chrono>
#include <csignal>
#include <exception>
#include <thread>

#include <pthread.h>

// This header controls when signals and thread cancellation may interrupt our code.
namespace syclcache::os {

/// Blocks signals in this thread while it exists. Threads that are started meanwhile inherit the
/// mask.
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

namespace syclcache {

/// Installs handlers so that SIGINT, SIGQUIT, SIGTERM, SIGHUP and SIGPIPE end the process only once
/// no CleanupGuard is left. Ignored signals stay ignored. Call it only in our own programs, never
/// inside somebody else's.
void defer_signals_for_cleanup();

/// Is thrown after a deferred signal, to unwind the stack and so destroy the thread's
/// CleanupGuards.
class Interrupted : public std::exception {
public:
  const char* what() const noexcept override { return "interrupted by a signal"; }
};

/// Throws Interrupted if a deferred signal is waiting.
void throw_if_interrupted();

/// Defers fatal signals while there is something that must not outlive the process, such as a child
/// or a temporary folder. The last guard to be destroyed delivers a signal that is waiting.
class CleanupGuard {
public:
  CleanupGuard();
  CleanupGuard(const CleanupGuard&) = delete;
  CleanupGuard& operator=(const CleanupGuard&) = delete;
  ~CleanupGuard();
};

} // namespace syclcache

namespace syclcache::os {

/// Defers a pthread_cancel() of this thread while it exists. Cancellation inside a destructor or
/// another noexcept function would end the whole process. Inside a driver, it would leave locks
/// held that our destructors then need.
class DeferredCancellation {
public:
  DeferredCancellation() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  DeferredCancellation(const DeferredCancellation&) = delete;
  DeferredCancellation& operator=(const DeferredCancellation&) = delete;
  ~DeferredCancellation() { ::pthread_setcancelstate(previous_, nullptr); }

private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

/// Calls a function of the C library that is a cancellation point, with cancellation deferred.
template <auto function, class... Arguments>
auto uncancelled(Arguments... arguments) {
  const DeferredCancellation deferred;
  return function(arguments...);
}

inline void sleep_uncancelled(std::chrono::nanoseconds time) {
  const DeferredCancellation deferred;
  std::this_thread::sleep_for(time);
}

} // namespace syclcache::os
