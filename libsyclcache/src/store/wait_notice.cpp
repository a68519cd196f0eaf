#include "store/wait_notice.hpp"

#include "os/blocked_signals.hpp"
#include "os/cancellation.hpp"
#include "os/system_calls.hpp"

#include <atomic>
#include <string_view>

#include <poll.h>
#include <termios.h>
#include <unistd.h>

namespace syclcache {
namespace {

bool terminal_takes_output() {
  termios modes{};
  if (::tcgetattr(STDERR_FILENO, &modes) != 0) {
    return false;
  }
  // With `stty tostop` the user has asked for no output from jobs in the background.
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  if ((modes.c_lflag & TOSTOP) != 0 && foreground > 0 && foreground != ::getpgrp()) {
    return false;
  }
  // A write would block after Ctrl-S, or where nobody reads the other side.
  pollfd terminal{.fd = STDERR_FILENO, .events = POLLOUT};
  return ::poll(&terminal, 1, 0) == 1 && terminal.revents == POLLOUT;
}

} // namespace

void tell_of_wait() noexcept {
  constexpr std::string_view line =
      "syclcache: waiting for another process that is building the same device code\n";
  // It holds an id and not a flag, so that a forked child speaks for itself.
  static constinit std::atomic<pid_t> told_by = 0;
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  // The job may go into the background between the check and the write, and must not stop then.
  const os::BlockedSignals blocked(os::only_signal(SIGTTOU));
  const pid_t self = ::getpid();
  if (told_by != self && terminal_takes_output() && told_by.exchange(self) != self) {
    os::uninterrupted([&] { return ::write(STDERR_FILENO, line.data(), line.size()); });
  }
}

void tell_of_long_wait(os::Duration waited) noexcept {
  if (waited > long_wait) {
    tell_of_wait();
  }
}

} // namespace syclcache
