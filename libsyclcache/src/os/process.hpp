#pragma once

#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/process_group.hpp"

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

struct rusage;

namespace syclcache::os {

struct Command {
  /// The program, looked for on this process's PATH, and its arguments. No shell sees them.
  std::vector<std::string> arguments;
  Environment environment;
  /// Empty for this process's own.
  std::string working_directory;
  /// Puts the child into a process group of its own, all of which is killed when the child ends or
  /// is killed, and when this process dies. The terminal's signals no longer reach it.
  bool ends_with_descendants = false;
};

struct ProcessResult {
  /// The exit status, or nothing if a signal ended the process.
  std::optional<int> status;
  int signal = 0;
  bool timed_out = false;
  /// The last 16 MiB of each.
  std::string output;
  std::string errors;
  /// How long it has computed, together with the children that it has waited for.
  Duration processor_time{};

  bool succeeded() const { return status == 0; }
};

/// A child with no input and captured output. It is killed if it is still running at destruction.
class ChildProcess {
public:
  /// Throws std::system_error if the program cannot be started.
  explicit ChildProcess(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t id() const { return id_; }

  /// Leaves the result to be collected by wait().
  bool has_ended() const;

  /// Returns at the child's end, or once the time is up. It calls `between_looks` every 20 ms at
  /// least, which may throw.
  void watch(std::optional<Duration> timeout, void (*between_looks)()) const;

  /// Waits for the end, and kills the child once the time is up. Call it once.
  ProcessResult wait(std::optional<Duration> timeout = std::nullopt);

private:
  /// Returns the status as waitpid() gives it, or nothing if that fails.
  std::optional<int> kill_and_collect(struct rusage* usage = nullptr);

  File output_;
  File errors_;
  std::optional<ProcessGroup> group_;
  pid_t id_ = 0;
};

/// Turns this process into the program. If that fails, it throws std::system_error.
[[noreturn]] void replace_process(const std::vector<std::string>& arguments,
                                  const Environment& environment);

} // namespace syclcache::os
