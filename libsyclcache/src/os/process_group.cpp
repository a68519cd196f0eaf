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

Lifeline::Lifeline() {
  int ends[2] = {};
  if (::pipe2(ends, O_CLOEXEC) != 0) {
    throw_errno("create", "a pipe");
  }
  reader_.emplace(ends[0], "a pipe");
  writer_.emplace(ends[1], "a pipe");
}

void Lifeline::tie_to(pid_t group) const {
  ::fcntl(descriptor(), F_SETOWN, -group);
  ::fcntl(descriptor(), F_SETSIG, SIGKILL);
  ::fcntl(descriptor(), F_SETFL, O_ASYNC);
}

ProcessGroup::ProcessGroup() : id_(start_founder()) {
  own_.tie_to(id_);
}

ProcessGroup::~ProcessGroup() {
  ::kill(-id_, SIGKILL);
  uninterrupted([&] { return ::waitpid(id_, nullptr, 0); });
}

} // namespace syclcache::os
