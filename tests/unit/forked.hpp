#pragma once

#include "os/system_calls.hpp"

#include <csignal>
#include <cstdio>
#include <functional>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::test {

/// A copy of this process that runs a function, and does not outlive the test. It cannot use
/// assertions: it exits with 0, or prints what the function throws and exits with 1.
class Forked {
public:
  explicit Forked(const std::function<void()>& work) : id_(::fork()) {
    if (id_ < 0) {
      os::throw_errno("fork", "the test");
    }
    if (id_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      try {
        work();
      } catch (const std::exception& error) {
        std::fprintf(stderr, "a forked process has failed: %s\n", error.what());
        ::_exit(1);
      }
      ::_exit(0);
    }
  }
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked() { kill(); }

  void send(int signal) const {
    if (!has_ended_) {
      ::kill(id_, signal);
    }
  }

  /// False if it ends instead.
  bool wait_until_stopped() { return !collect(WUNTRACED); }
  bool has_ended() { return collect(WNOHANG); }

  /// These return the exit status, or the negated number of the signal that ended it.
  int wait() {
    collect(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }
  int kill() {
    send(SIGKILL);
    return wait();
  }

private:
  bool collect(int options) {
    has_ended_ = has_ended_ ||
                 (os::uninterrupted([&] { return ::waitpid(id_, &status_, options); }) == id_ &&
                  !WIFSTOPPED(status_));
    return has_ended_;
  }

  pid_t id_;
  int status_ = 0;
  bool has_ended_ = false;
};

} // namespace syclcache::test
