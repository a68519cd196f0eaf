#pragma once

#include <exception>

namespace syclcache {

/// From now on, SIGINT, SIGQUIT, SIGTERM, SIGHUP and SIGPIPE end the process only once no
/// CleanupGuard is left. Signals that are ignored stay so. This is for a program's own use, never
/// for a hook's.
void defer_signals_for_cleanup();

/// Unwinds a thread so that its guards can go.
class Interrupted : public std::exception {
public:
  const char* what() const noexcept override { return "interrupted by a signal"; }
};

/// Throws Interrupted if a deferred signal is waiting.
void throw_if_interrupted();

/// Held for as long as there is something that must not outlive the process, such as a child or a
/// scratch folder. If a signal is waiting, the last guard to go delivers it.
class CleanupGuard {
public:
  CleanupGuard();
  CleanupGuard(const CleanupGuard&) = delete;
  CleanupGuard& operator=(const CleanupGuard&) = delete;
  ~CleanupGuard();
};

} // namespace syclcache
