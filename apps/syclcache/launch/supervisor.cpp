#include "launch/supervisor.hpp"

#include "os/process.hpp"
#include "os/system_calls.hpp"
#include "output/console.hpp"

#include <algorithm>
#include <csignal>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::cli {
namespace {

/// A terminal signals its whole foreground group, so the child has had its own. Only a hang-up goes
/// to the session's leader alone.
bool child_has_had(const siginfo_t& signal, pid_t child) {
  // The end of an orphan that we have adopted is none of the child's business.
  if (signal.si_signo == SIGCHLD && signal.si_code > 0) {
    return true;
  }
  if (signal.si_code != SI_KERNEL) {
    return signal.si_pid == child;
  }
  return signal.si_signo == SIGINT || signal.si_signo == SIGQUIT || signal.si_signo == SIGWINCH ||
         (signal.si_signo == SIGHUP && ::getsid(0) != ::getpid());
}

/// Collects each child that has ended, and returns whether this one was among them.
bool collect_children(pid_t child, int& status) {
  pid_t ended = 0;
  do {
    ended = ::waitpid(-1, &status, WNOHANG);
  } while (ended > 0 && ended != child);
  return ended != 0;
}

bool wait_for_signal(const sigset_t& awaited, os::Duration limit, siginfo_t& signal) {
  using namespace std::chrono_literals;
  const timespec timeout{limit / 1s, (limit % 1s).count()};
  return ::sigtimedwait(&awaited, &signal, &timeout) > 0;
}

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

  /// Waits briefly for a signal. Returns one that asks us to end, or else 0.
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

int supervise(const std::function<int()>& start, const std::function<os::Duration()>& watch) {
  sigset_t awaited;
  ::sigfillset(&awaited);
  // We must stop along with the child, or the shell would not get its terminal back.
  for (const int job_control : {SIGTSTP, SIGTTIN, SIGTTOU}) {
    ::sigdelset(&awaited, job_control);
  }
  sigset_t inherited_mask;
  ::sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
  // While SIGCHLD is ignored, a child's status is thrown away.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

  if (watch) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) {
    os::throw_errno("start", "a child process");
  }
  if (child == 0) {
    // SIGKILL cannot be passed on, so the kernel has to do that.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) {
      ::raise(SIGKILL);
    }
    std::signal(SIGCHLD, inherited_action);
    ::sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    ::_exit(start());
  }

  int status = 0;
  while (!collect_children(child, status)) {
    siginfo_t signal{};
    const bool has_signal =
        watch ? wait_for_signal(awaited, watch(), signal) : ::sigwaitinfo(&awaited, &signal) > 0;
    if (has_signal && !child_has_had(signal, child)) {
      ::kill(child, signal.si_signo);
    }
  }
  return status;
}

ExitStatus execute(const std::vector<std::string>& command, const os::Environment& environment) {
  try {
    os::replace_process(command, environment);
  } catch (const std::system_error& error) {
    print_error(error.what());
    return error.code() == std::errc::no_such_file_or_directory ? ExitStatus::NotFound
                                                                : ExitStatus::CannotExecute;
  }
}

void end_like(int wait_status) {
  if (WIFEXITED(wait_status)) {
    ::_exit(WEXITSTATUS(wait_status));
  }
  end_by_signal(WTERMSIG(wait_status));
}

void end_by_signal(int signal) {
  // A core file of ours would overwrite the child's.
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::raise(signal);
  // The first process of a container cannot signal itself to death.
  ::_exit(128 + signal);
}

TimedRun run_with_time_limit(std::vector<std::string> arguments, const os::Environment& environment,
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
  TimedRun result{child.wait(cleanup), interruption};
  result.process.timed_out = is_cut_short && interruption == 0;
  return result;
}

} // namespace syclcache::cli
