#pragma once

#include "os/file.hpp"

#include <stdexcept>
#include <string>

// Whoever can write to a store can run code in every program that reads it.
namespace syclcache {

/// A root that must not be used. The message has the cause and the remedy.
class UnusableRoot : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class StoreAccess {
  Writable,
  /// The user named it as somebody else's store, so any owner will do.
  ReadOnly,
};

/// Group-writable and setgid: somebody has chosen to share it.
bool is_shared(const os::FileStatus& directory);

/// Throws UnusableRoot unless this is a directory in which only those whom the user trusts can
/// write.
void check_trust(const os::FileStatus& directory, const std::string& path, StoreAccess access);

/// The same for a root and the tree in it. False if there is no tree yet.
bool check_root(const std::string& root, StoreAccess access);

} // namespace syclcache
