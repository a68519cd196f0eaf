#include "os/detached_process.hpp"

#include "os/blocked_signals.hpp"
#include "os/buffer.hpp"
#include "os/cancellation.hpp"
#include "os/spawn.hpp"
#include "os/system_calls.hpp"

#include <algorithm>

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

constexpr std::size_t middle_stack_size = std::size_t{256} << 10;

struct Launch {
  SpawnActions actions;
  SpawnAttributes attributes;
  StringArray arguments;
  StringArray variables;
  int error = ECHILD;
};

/// Runs in a process between ours and the program's, which shares our memory while our thread is
/// suspended. A process that calls exec signals its parent at its end, so this one must not.
int start_and_end(void* context) {
  auto& launch = *static_cast<Launch*>(context);
  ::setpgid(0, 0);
  pid_t id = 0;
  launch.error =
      ::posix_spawn(&id, *launch.arguments.get(), launch.actions.get(), launch.attributes.get(),
                    launch.arguments.get(), launch.variables.get());
  return 0;
}

bool adopts_orphans() {
  int is_reaper = 0;
  return ::getpid() == 1 || (::prctl(PR_GET_CHILD_SUBREAPER, &is_reaper) == 0 && is_reaper != 0);
}

} // namespace

File create_memory_file(const char* label) {
  const int descriptor = ::memfd_create(label, MFD_CLOEXEC);
  if (descriptor < 0) {
    throw_errno("create", label);
  }
  return {descriptor, label};
}

void start_detached(const std::vector<std::string>& arguments, const Environment& environment,
                    const std::vector<int>& descriptors) {
  if (adopts_orphans()) {
    throw std::runtime_error("the program adopts orphans, as process 1 of a container does, so a "
                             "helper would become its child. Use 'syclcache run --wait'.");
  }
  Launch launch{.attributes = SpawnAttributes(0),
                .arguments = StringArray(arguments),
                .variables = assignments(environment)};
  launch.attributes.reset_signals();
  // Each is first moved above all others, since it may have the number that another is to get.
  constexpr int first = STDERR_FILENO + 1;
  const auto count = static_cast<int>(descriptors.size());
  const int spare = std::max(first + count, std::ranges::max(descriptors) + 1);
  for (int index = 0; index < count; ++index) {
    ::posix_spawn_file_actions_adddup2(launch.actions.get(), descriptors[index], spare + index);
  }
  for (int index = 0; index < count; ++index) {
    ::posix_spawn_file_actions_adddup2(launch.actions.get(), spare + index, first + index);
  }
  for (int standard = 0; standard < first; ++standard) {
    ::posix_spawn_file_actions_addopen(launch.actions.get(), standard, "/dev/null", O_RDWR, 0);
  }

  Buffer stack(middle_stack_size);
  const DeferredCancellation deferred;
  // The host's handlers must not run in the middle process.
  const BlockedSignals blocked(all_signals());
  const pid_t middle =
      ::clone(start_and_end, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (middle > 0) {
    ::waitpid(middle, nullptr, __WCLONE);
    errno = launch.error;
  }
  if (middle < 0 || launch.error != 0) {
    throw_errno("run", arguments.front());
  }
}

} // namespace syclcache::os
