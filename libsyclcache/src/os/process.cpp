#include "os/process.hpp"

#include "os/detached_process.hpp"
#include "os/spawn.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

using namespace std::chrono_literals;

/// A file in memory. Unlike a pipe, it never makes the child wait for us to read.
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

} // namespace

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
  posix_spawn_file_actions_addopen(actions.get(), STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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

void ChildProcess::watch(std::optional<Duration> timeout, void (*between_looks)()) const {
  const Stopwatch waited;
  while (!has_ended() && (!timeout || waited.elapsed() < *timeout)) {
    between_looks();
    // Polling in proportion to the time so far adds about 3% at most.
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 32, 200us, 20ms));
  }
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

} // namespace syclcache::os
