#include "os/process.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

using namespace std::chrono_literals;

/// Strings in the form that exec takes.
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

/// A file in memory. Unlike a pipe, it never makes the child wait for us to read.
File capture_file() {
  File file(::memfd_create("output", MFD_CLOEXEC), "a child's output");
  if (file.descriptor() < 0 || ::fcntl(file.descriptor(), F_SETFL, O_APPEND) != 0) {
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
  posix_spawn_file_actions_adddup2(actions.get(), output_.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(actions.get(), errors_.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(actions.get(), STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!command.working_directory.empty()) {
    posix_spawn_file_actions_addchdir_np(actions.get(), command.working_directory.c_str());
  }
  const std::string& program = command.arguments.at(0);
  const int error =
      ::posix_spawnp(&id_, program.c_str(), actions.get(), nullptr,
                     StringArray(command.arguments).get(), assignments(command.environment).get());
  if (error != 0) {
    errno = error;
    throw_errno("run", program);
  }
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) {
    ::kill(id_, SIGKILL);
    uninterrupted([&] { return ::waitpid(id_, nullptr, 0); });
  }
}

ProcessResult ChildProcess::wait(std::optional<Duration> timeout) {
  ProcessResult result;
  const Stopwatch waited;
  int status = 0;
  for (;;) {
    const int flags = timeout && !result.timed_out ? WNOHANG : 0;
    const pid_t ended = uninterrupted([&] { return ::waitpid(id_, &status, flags); });
    if (ended < 0) {
      id_ = 0;
      throw_errno("wait for", "a child process");
    }
    if (ended > 0) {
      break;
    }
    if (waited.elapsed() >= *timeout) {
      result.timed_out = true;
      ::kill(id_, SIGKILL);
    }
    // Polling in proportion to the time so far adds about 3% at most.
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 32, 200us, 20ms));
  }
  id_ = 0;
  if (WIFEXITED(status)) {
    result.status = WEXITSTATUS(status);
  } else {
    result.signal = WTERMSIG(status);
  }
  result.output = captured(output_);
  result.errors = captured(errors_);
  return result;
}

ProcessResult run_process(const Command& command, std::optional<Duration> timeout) {
  return ChildProcess(command).wait(timeout);
}

void replace_process(const std::vector<std::string>& arguments, const Environment& environment) {
  const StringArray argument_array(arguments);
  const StringArray environment_array = assignments(environment);
  ::execvpe(arguments.at(0).c_str(), argument_array.get(), environment_array.get());
  throw_errno("run", arguments.front());
}

} // namespace syclcache::os
