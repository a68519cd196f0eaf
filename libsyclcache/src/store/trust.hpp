#pragma once

#include "os/file.hpp"

#include <stdexcept>
#include <string>

// These functions decide whether a store's root directory is safe and fit to use. Whoever can write
// to a store can run code in every program that reads it.
namespace syclcache {

/// Reports that a root must not be used. The message gives the cause and the remedy.
class UnusableRoot : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Says how a store is used, which decides who may own it.
enum class StoreAccess {
  Writable,
  /// The user named it as somebody else's store, so any owner will do.
  ReadOnly,
};

/// Returns whether the directory is group-writable and setgid, which shows that somebody has chosen
/// to share it.
bool is_shared(const os::FileStatus& directory);

/// Throws UnusableRoot unless this is a directory that only people whom the user trusts can write
/// to.
void check_trust(const os::FileStatus& directory, const std::string& path, StoreAccess access);

/// Applies check_trust() to a root and to the directory ROOT/v1. Returns false if either does not
/// exist yet.
bool check_root(const std::string& root, StoreAccess access);

/// Throws UnusableRoot or std::system_error if a program could not store entries in this root. It
/// writes nothing.
void check_writable(const std::string& root);

} // namespace syclcache
