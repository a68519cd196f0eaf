#pragma once

#include "os/interruption.hpp"
#include "os/process.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace syclcache {

/// A private folder under TMPDIR for one run of a compiler, which therefore finds no stray option
/// files beside its input and leaves nothing behind.
class Workspace {
public:
  /// Throws std::system_error, or Interrupted.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& path() const { return path_; }

  void write(const std::string& name, std::string_view bytes) const;

  /// Nothing if there is no such file.
  std::optional<std::string> read(const std::string& name) const;

  /// Runs the command with this folder as its TMPDIR and, unless it names another, as its working
  /// directory. After a deferred signal it kills the child and throws Interrupted. Whatever the
  /// child has started ends with it.
  os::ProcessResult run(os::Command command, std::optional<os::Duration> timeout) const;

private:
  CleanupGuard guard_;
  std::string path_;
};

} // namespace syclcache
