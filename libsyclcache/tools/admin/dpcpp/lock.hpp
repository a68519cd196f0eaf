#pragma once

#include "os/directory.hpp"
#include "os/signals.hpp"

#include <optional>
#include <string>

// This header takes and breaks the locks of DPC++'s cache. Such a lock is an empty file that exists
// while it is held. It names no holder and outlives a holder that dies, so only its age can tell
// that it was abandoned.
namespace syclcache::admin::dpcpp {

/// A lock that is older than this is stale. DPC++ holds one for one write or, at the most, for one
/// walk through the tree.
inline constexpr std::chrono::minutes stale_age{10};

bool is_stale(const os::FileStatus& lock);

/// Removes a stale lock. Returns false if the lock is gone or is not stale.
bool remove_if_stale(const os::Directory& folder, const std::string& name);

/// LockFile tries once to take a lock, and releases it when it is destroyed. Until then, a signal
/// from the terminal or from `kill` is deferred. The constructor throws Interrupted if one is
/// pending already.
class LockFile {
public:
  LockFile(const os::Directory& folder, std::string name);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  bool is_held() const { return file_.has_value(); }

  /// Removes the lock. Unlike the destructor it throws if that fails, since a lock that stays makes
  /// DPC++ miss until somebody removes it.
  void release();

  /// Turns the held lock into the file that it guards. One rename publishes the content and
  /// releases the lock, so nobody finds the file empty. The file gets the owner and the permissions
  /// of `model`, without the right to execute.
  void commit(const std::string& name, std::string_view content, const os::FileStatus& model);

private:
  CleanupGuard guard_;
  const os::Directory& folder_;
  std::string name_;
  std::optional<os::File> file_;
};

} // namespace syclcache::admin::dpcpp
