#pragma once

#include "os/file.hpp"

#include <optional>

#include <sys/types.h>

namespace syclcache::os {

/// A process group for children to join, which is killed at destruction and when this process dies.
/// It is ready before the first of them starts, so no moment of death lets one escape.
class ProcessGroup {
public:
  /// Throws std::system_error. SIGCHLD must not be ignored.
  ProcessGroup();
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  pid_t id() const { return id_; }

  /// A descriptor that the members must inherit.
  int lifeline() const { return reader_->descriptor(); }

private:
  std::optional<File> reader_;
  std::optional<File> writer_;
  pid_t id_ = 0;
};

} // namespace syclcache::os
