#pragma once

#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

struct rusage;

// This header starts other programs: as children that are waited for, detached, or in place of this
// process.
namespace syclcache::os {

/// Owns a pipe whose closing makes the kernel send SIGKILL to a process group, even if the pipe
/// closes because we are killed. Unlike PR_SET_PDEATHSIG, this also reaches what a wrapper script
/// has started.
class KillPipe {
public:
  /// Creates the pipe. Throws std::system_error.
  KillPipe();

  /// Chooses the group to kill. The group need not exist yet, as long as a process with that id
  /// does.
  void tie_to(pid_t group) const;

  /// Returns the descriptor that the group's members must inherit.
  int descriptor() const { return reader_->descriptor(); }

private:
  /// The order matters: the signal is sent only if the reading end outlasts the writing one.
  std::optional<File> reader_;
  std::optional<File> writer_;
};

/// Owns a process group for a child to join. The group is killed at destruction, and when this
/// process dies. It exists before the child starts, so the child cannot escape whenever we die.
class ProcessGroup {
public:
  /// Creates the group. SIGCHLD must not be ignored. Throws std::system_error.
  ProcessGroup();
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  pid_t id() const { return id_; }

  /// Returns the descriptors that the child must inherit.
  std::array<int, 2> descriptors() const { return {own_.descriptor(), childs_.descriptor()}; }

  /// Arranges to also kill a group that the child creates for itself, as timeout(1) does.
  void follow(pid_t child) const { childs_.tie_to(child); }

private:
  KillPipe own_;
  KillPipe childs_;
  pid_t id_;
};

/// Describes a program to run.
struct Command {
  /// These are the program, which is looked up on this process's PATH, and its arguments. No shell
  /// sees them.
  std::vector<std::string> arguments;
  Environment environment;
  /// If this is empty, the child inherits our working directory.
  std::string working_directory;
  /// Puts the child into a process group of its own, all of which is killed when the child ends or
  /// is killed, and when this process dies. The terminal's signals no longer reach it.
  bool ends_with_descendants = false;
  /// If it is not negative, this descriptor is the child's standard input.
  int input = -1;
};

/// Describes how a child ended, and what it printed.
struct ProcessResult {
  /// This is the exit status, or nothing if a signal ended the process.
  std::optional<int> status;
  int signal = 0;
  bool timed_out = false;
  /// These hold the last 16 MiB of standard output and of standard error.
  std::string output;
  std::string errors;
  /// This is the processor time of the child, and of the children that it has waited for.
  Duration processor_time{};

  bool succeeded() const { return status == 0; }
};

/// Runs a child, and captures its output. The destructor kills the child if it is
/// still running.
class ChildProcess {
public:
  /// Starts the program. Throws std::system_error if that fails.
  explicit ChildProcess(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t id() const { return id_; }

  /// Returns whether the child has ended. Its result is left for wait() to collect.
  bool has_ended() const;

  /// Blocks until the child ends or the timeout passes. Meanwhile it calls `on_poll`, which may
  /// throw, at least every 20 ms.
  void watch(std::optional<Duration> timeout, void (*on_poll)()) const;

  /// Returns what the child has printed since the last call, and leaves the other members empty.
  ProcessResult take_output() const;

  /// Waits for the child to end, and kills it if the timeout passes first. Call it only once.
  ProcessResult wait(std::optional<Duration> timeout = std::nullopt);

private:
  /// Returns the status as waitpid() gives it, or nothing if that fails.
  std::optional<int> kill_and_collect(struct rusage* usage = nullptr);

  File output_;
  File errors_;
  std::optional<ProcessGroup> group_;
  pid_t id_ = 0;
};

/// Replaces this process with the program, by exec. Throws std::system_error if that fails.
[[noreturn]] void replace_process(const std::vector<std::string>& arguments,
                                  const Environment& environment);

/// Creates an anonymous file in memory. Throws std::system_error.
File create_memory_file(const char* label);

/// Starts a program from inside a host program, without the host noticing: the host gets no
/// SIGCHLD, has no child to wait for, and runs no fork handler.
///
/// The program gets a process group of its own. Its standard descriptors lead to /dev/null, and
/// `descriptors` are numbered from 3 on. It must close any others that it has inherited. Throws
/// std::runtime_error, also if the host adopts orphans, unless `may_become_child` is set.
void start_detached(const std::vector<std::string>& arguments, const Environment& environment,
                    const std::vector<int>& descriptors, bool may_become_child = false);

} // namespace syclcache::os
