#include "os/process.hpp"

#include "os/bytes.hpp"
#include "os/environment.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <csignal>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

using namespace std::chrono_literals;

/// Holds strings as the null-terminated array that exec takes.
class StringArray {
public:
  explicit StringArray(std::vector<std::string> strings) : strings_(std::move(strings)) {
    for (std::string& string : strings_) {
      pointers_.push_back(string.data());
    }
    pointers_.push_back(nullptr);
  }
  char* const* get() const { return pointers_.data(); }

private:
  std::vector<std::string> strings_;
  std::vector<char*> pointers_;
};

StringArray assignments(const Environment& environment) {
  std::vector<std::string> lines;
  lines.reserve(environment.size());
  for (const auto& [name, value] : environment) {
    lines.push_back(concat(name, '=', value));
  }
  return StringArray(std::move(lines));
}

class SpawnActions {
public:
  SpawnActions() { posix_spawn_file_actions_init(&actions_); }
  SpawnActions(const SpawnActions&) = delete;
  SpawnActions& operator=(const SpawnActions&) = delete;
  ~SpawnActions() { posix_spawn_file_actions_destroy(&actions_); }
  posix_spawn_file_actions_t* get() { return &actions_; }

private:
  posix_spawn_file_actions_t actions_{};
};

class SpawnAttributes {
public:
  /// Has the child join `group`. With 0 it stays in our group.
  explicit SpawnAttributes(pid_t group) {
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setflags(&attributes_, group != 0 ? POSIX_SPAWN_SETPGROUP : 0);
    posix_spawnattr_setpgroup(&attributes_, group);
  }
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() { posix_spawnattr_destroy(&attributes_); }

  /// Makes the child start with no signal blocked or ignored.
  void reset_signals() {
    const sigset_t all = all_signals();
    sigset_t none;
    sigemptyset(&none);
    short flags = 0;
    posix_spawnattr_getflags(&attributes_, &flags);
    posix_spawnattr_setflags(
        &attributes_, static_cast<short>(flags | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));
    posix_spawnattr_setsigdefault(&attributes_, &all);
    posix_spawnattr_setsigmask(&attributes_, &none);
  }

  const posix_spawnattr_t* get() const { return &attributes_; }

private:
  posix_spawnattr_t attributes_{};
};

/// Starts a child that creates a process group and exits. Until the child is collected, nobody else
/// can get the group's id.
pid_t start_group_leader() {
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

/// Creates a file in memory for a child's output. Unlike a pipe, it never makes the child wait for
/// us to read.
File capture_file() {
  File file = create_memory_file("a child's output");
  if (::fcntl(file.descriptor(), F_SETFL, O_APPEND) != 0) {
    throw_errno("capture", file.path());
  }
  return file;
}

std::string captured(const File& file) {
  constexpr std::uint64_t max_size = std::uint64_t{16} << 20;
  const std::uint64_t size = file.status().size;
  std::string text(std::min(size, max_size), '\0');
  text.resize(file.read_at(text, size - text.size()));
  return text;
}

constexpr std::size_t middle_stack_size = std::size_t{256} << 10;

struct DetachedSpawn {
  SpawnActions actions;
  SpawnAttributes attributes;
  StringArray arguments;
  StringArray variables;
  int error = ECHILD;
};

/// Runs in a process between ours and the program's, which shares our memory while our thread is
/// suspended. A process that calls exec signals its parent at its end, so this one must not.
int start_and_end(void* context) {
  auto& launch = *static_cast<DetachedSpawn*>(context);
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

KillPipe::KillPipe() {
  int ends[2] = {};
  if (::pipe2(ends, O_CLOEXEC) != 0) {
    throw_errno("create", "a pipe");
  }
  reader_.emplace(ends[0], "a pipe");
  writer_.emplace(ends[1], "a pipe");
}

void KillPipe::tie_to(pid_t group) const {
  ::fcntl(descriptor(), F_SETOWN, -group);
  ::fcntl(descriptor(), F_SETSIG, SIGKILL);
  ::fcntl(descriptor(), F_SETFL, O_ASYNC);
}

ProcessGroup::ProcessGroup() : id_(start_group_leader()) {
  own_.tie_to(id_);
}

ProcessGroup::~ProcessGroup() {
  ::kill(-id_, SIGKILL);
  uninterrupted([&] { return ::waitpid(id_, nullptr, 0); });
}

ChildProcess::ChildProcess(const Command& command)
    : output_(capture_file()), errors_(capture_file()) {
  SpawnActions actions;
  if (command.ends_with_descendants) {
    for (const int descriptor : group_.emplace().descriptors()) {
      // Onto itself, which keeps it open across exec.
      posix_spawn_file_actions_adddup2(actions.get(), descriptor, descriptor);
    }
  }
  posix_spawn_file_actions_adddup2(actions.get(), output_.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(actions.get(), errors_.descriptor(), STDERR_FILENO);
  if (command.input >= 0) {
    posix_spawn_file_actions_adddup2(actions.get(), command.input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(actions.get(), STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  if (!command.working_directory.empty()) {
    posix_spawn_file_actions_addchdir_np(actions.get(), command.working_directory.c_str());
  }
  const std::string& program = command.arguments.at(0);
  const int error = ::posix_spawnp(
      &id_, program.c_str(), actions.get(), SpawnAttributes(group_ ? group_->id() : 0).get(),
      StringArray(command.arguments).get(), assignments(command.environment).get());
  if (error != 0) {
    errno = error;
    throw_errno("run", program);
  }
  if (group_) {
    group_->follow(id_);
  }
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) {
    kill_and_collect();
  }
}

bool ChildProcess::has_ended() const {
  siginfo_t state{};
  return ::waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0;
}

std::optional<int> ChildProcess::kill_and_collect(rusage* usage) {
  const pid_t id = std::exchange(id_, 0);
  // Until the child is collected its id can be nobody else's.
  siginfo_t state{};
  if (::waitid(P_PID, id, &state, WEXITED | WNOHANG | WNOWAIT) != 0) {
    return std::nullopt;
  }
  ::kill(id, SIGKILL);
  group_.reset();
  int status = 0;
  const pid_t ended = uninterrupted([&] { return ::wait4(id, &status, 0, usage); });
  return ended == id ? std::optional(status) : std::nullopt;
}

void ChildProcess::watch(std::optional<Duration> timeout, void (*on_poll)()) const {
  const Stopwatch waited;
  while (!has_ended() && (!timeout || waited.elapsed() < *timeout)) {
    on_poll();
    // Polling in proportion to the time so far adds about 3% at most.
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 32, 200us, 20ms));
  }
}

ProcessResult ChildProcess::take_output() const {
  ProcessResult result{.output = captured(output_), .errors = captured(errors_)};
  if (::ftruncate(output_.descriptor(), 0) != 0 || ::ftruncate(errors_.descriptor(), 0) != 0) {
    throw_errno("empty", output_.path());
  }
  return result;
}

ProcessResult ChildProcess::wait(std::optional<Duration> timeout) {
  ProcessResult result;
  if (timeout) {
    watch(timeout, [] {});
    result.timed_out = !has_ended();
  } else {
    siginfo_t state{};
    uninterrupted([&] { return ::waitid(P_PID, id_, &state, WEXITED | WNOWAIT); });
  }
  rusage usage{};
  const std::optional<int> status = kill_and_collect(&usage);
  if (!status) {
    throw_errno("wait for", "a child process");
  }
  if (WIFEXITED(*status)) {
    result.status = WEXITSTATUS(*status);
  } else {
    result.signal = WTERMSIG(*status);
  }
  for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
    result.processor_time += time.tv_sec * 1s + time.tv_usec * 1us;
  }
  result.output = captured(output_);
  result.errors = captured(errors_);
  return result;
}

void replace_process(const std::vector<std::string>& arguments, const Environment& environment) {
  const StringArray argument_array(arguments);
  const StringArray environment_array = assignments(environment);
  ::execvpe(arguments.at(0).c_str(), argument_array.get(), environment_array.get());
  throw_errno("run", arguments.front());
}

File create_memory_file(const char* label) {
  const int descriptor = ::memfd_create(label, MFD_CLOEXEC);
  if (descriptor < 0) {
    throw_errno("create", label);
  }
  return {descriptor, label};
}

void start_detached(const std::vector<std::string>& arguments, const Environment& environment,
                    const std::vector<int>& descriptors, bool may_become_child) {
  if (!may_become_child && adopts_orphans()) {
    throw std::runtime_error("the program adopts orphans, as process 1 of a container does, so a "
                             "helper would become its child. Use 'syclcache run --wait'.");
  }
  DetachedSpawn launch{.attributes = SpawnAttributes(0),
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
