#pragma once

#include "key/request.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"

#include <optional>
#include <string>
#include <string_view>

// Compilers run in temporary folders, which this header provides.
namespace syclcache {

/// A Workspace is a private folder under TMPDIR for one compiler. There the compiler finds
/// no stray option files beside its input, and what it leaves behind is removed with the folder.
class Workspace {
public:
  /// Creates the folder with the mode 0700. Throws std::system_error or Interrupted.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& path() const { return path_; }

  /// Appends the bytes to a file in the folder, which is created if need be.
  void write(const std::string& name, std::string_view bytes) const;

  /// Returns the content of a file in the folder, or nothing if there is no such file.
  std::optional<std::string> read(const std::string& name) const;

  /// Gives the command this folder as its TMPDIR and, unless it names another, as its working
  /// directory. Whatever the child starts will end with it.
  os::Command adapt(os::Command command) const;

  /// Runs the adapted command. After a deferred signal it kills the child and throws Interrupted.
  os::ProcessResult run(os::Command command, std::optional<os::Duration> timeout) const;

private:
  CleanupGuard guard_;
  std::string path_;
};

/// Writes the headers that a request has recorded to a new folder of the workspace, so that a
/// compiler finds them as the driver did. It points the request's working folder and options there,
/// which leaves the key unchanged. Throws Untrackable if a compiler would find other files.
void stage_headers(BuildRequest& request, const Workspace& workspace,
                   const std::string& folder_name);

} // namespace syclcache
