#pragma once

#include "os/directory.hpp"
#include "os/signals.hpp"

#include <optional>
#include <string>

// A lock of DPC++'s is an empty file that exists while it is held. It names no holder and does not
// die with one, so only its age can tell that it was abandoned.
namespace syclcache::admin::dpcpp {

/// DPC++ holds a lock for one write or, at the most, for one walk through the tree.
inline constexpr std::chrono::minutes stale_age{10};

bool is_stale(const os::FileStatus& lock);

/// False if it is not, or no longer, there and stale.
bool remove_if_stale(const os::Directory& folder, const std::string& name);

/// One try at a lock, which is released at the end of its life. Until then a signal from the
/// terminal or from `kill` waits; if one is waiting already, this throws Interrupted.
class LockFile {
public:
  LockFile(const os::Directory& folder, std::string name);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  bool is_held() const { return file_.has_value(); }

  /// Unlike the destructor, it throws if the lock stays, where it makes DPC++ miss until it is
  /// removed.
  void release();

  /// Turns the lock, which is held, into the file that it guards. One rename publishes the content
  /// and releases the lock, so nobody meets the file empty. It gets the owner and the permissions
  /// of `model`, less the right to execute.
  void commit(const std::string& name, std::string_view content, const os::FileStatus& model);

private:
  CleanupGuard guard_;
  const os::Directory& folder_;
  std::string name_;
  std::optional<os::File> file_;
};

} // namespace syclcache::admin::dpcpp
