#include "launch/errand.hpp"

#include <algorithm>
#include <csignal>

namespace syclcache::cli {
namespace {

/// libcurl lets a waiting transfer look up about once a second.
constexpr os::Duration longest_cleanup = std::chrono::seconds(2);

/// Holds back the signals that ask a program to end, and the one that a child's end sends.
class HeldSignals {
public:
  HeldSignals() : child_action_(std::signal(SIGCHLD, SIG_DFL)) {
    ::sigemptyset(&held_);
    ::sigaddset(&held_, SIGCHLD);
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
      struct sigaction action{};
      if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
        ::sigaddset(&held_, signal);
      }
    }
    ::sigprocmask(SIG_BLOCK, &held_, &mask_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    std::signal(SIGCHLD, child_action_);
    ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  /// Waits for a moment at most. 0 unless we were asked to end.
  int take() const {
    constexpr timespec moment{0, 20'000'000};
    const int signal = ::sigtimedwait(&held_, nullptr, &moment);
    return signal < 0 || signal == SIGCHLD ? 0 : signal;
  }

private:
  void (*child_action_)(int);
  sigset_t held_{};
  sigset_t mask_{};
};

} // namespace

ErrandResult run_errand(std::vector<std::string> arguments, const os::Environment& environment,
                        os::Duration limit) {
  const os::Stopwatch watch;
  const os::Duration cleanup = std::min(limit / 20, longest_cleanup);
  const HeldSignals signals;
  os::ChildProcess child({.arguments = std::move(arguments),
                          .environment = environment,
                          .ends_with_descendants = true});
  int interruption = 0;
  while (!child.has_ended() && interruption == 0 && watch.elapsed() < limit - cleanup) {
    interruption = signals.take();
  }
  const bool is_cut_short = !child.has_ended();
  if (is_cut_short) {
    ::kill(child.id(), SIGTERM);
  }
  ErrandResult result{child.wait(cleanup), interruption};
  result.process.timed_out = is_cut_short && interruption == 0;
  return result;
}

} // namespace syclcache::cli
