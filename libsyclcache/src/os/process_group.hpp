#pragma once

#include "os/file.hpp"

#include <array>
#include <optional>

#include <sys/types.h>

namespace syclcache::os {

/// A pipe whose closing makes the kernel kill a process group, also when we are killed. Unlike
/// PR_SET_PDEATHSIG, that reaches what a wrapper has started.
class Lifeline {
public:
  /// Throws std::system_error.
  Lifeline();

  /// The group need not exist yet, if a process of that id does.
  void tie_to(pid_t group) const;

  /// The members must inherit it.
  int descriptor() const { return reader_->descriptor(); }

private:
  // In this order: the signal is sent only if the reading end outlasts the writing one.
  std::optional<File> reader_;
  std::optional<File> writer_;
};

/// A process group for a child to join, which is killed at destruction and when this process dies.
/// It is ready before the child starts, so no moment of death lets that escape.
class ProcessGroup {
public:
  /// Throws std::system_error. SIGCHLD must not be ignored.
  ProcessGroup();
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  pid_t id() const { return id_; }

  /// The child must inherit them.
  std::array<int, 2> descriptors() const { return {own_.descriptor(), childs_.descriptor()}; }

  /// Also kills a group that the child founds, as timeout(1) does.
  void follow(pid_t child) const { childs_.tie_to(child); }

private:
  Lifeline own_;
  Lifeline childs_;
  pid_t id_;
};

} // namespace syclcache::os
