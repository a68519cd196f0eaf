#include "os/process_group.hpp"

#include "os/blocked_signals.hpp"
#include "os/system_calls.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

/// A child that founds a group and ends. Until it is collected, the group's id is nobody else's.
pid_t start_founder() {
  // The child shares our memory, so it must not run our handlers.
  const BlockedSignals blocked(all_signals());
  // NOLINTBEGIN(*vfork,*Vfork,*unsafe-functions): fork() would copy the tables of all our memory
  const pid_t id = ::vfork();
  if (id == 0) {
    ::setpgid(0, 0);
    ::_exit(0);
  }
  // NOLINTEND(*vfork,*Vfork,*unsafe-functions)
  siginfo_t state{};
  if (id < 0 || ::waitid(P_PID, id, &state, WEXITED | WNOWAIT) != 0) {
    throw_errno("create", "a process group");
  }
  return id;
}

} // namespace

ProcessGroup::ProcessGroup() {
  int ends[2] = {};
  if (::pipe2(ends, O_CLOEXEC) != 0) {
    throw_errno("create", "a pipe");
  }
  reader_.emplace(ends[0], "a pipe");
  writer_.emplace(ends[1], "a pipe");
  id_ = start_founder();
  // The kernel kills the group once the writing end is closed, which also happens when we are
  // killed. Unlike PR_SET_PDEATHSIG, that reaches what a wrapper has started.
  ::fcntl(ends[0], F_SETOWN, -id_);
  ::fcntl(ends[0], F_SETSIG, SIGKILL);
  ::fcntl(ends[0], F_SETFL, O_ASYNC);
}

ProcessGroup::~ProcessGroup() {
  ::kill(-id_, SIGKILL);
  uninterrupted([&] { return ::waitpid(id_, nullptr, 0); });
}

} // namespace syclcache::os
