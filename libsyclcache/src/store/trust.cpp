#include "store/trust.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache {
namespace {

/// With a umask of 002 every new directory is writable for a group that has its owner alone in it.
/// Such groups have their user's number by convention; asking the name service could open a socket.
bool has_private_group(const os::FileStatus& directory) {
  return directory.group == directory.owner;
}

} // namespace

bool is_shared(const os::FileStatus& directory) {
  return (directory.permissions & (S_ISGID | S_IWGRP)) == (S_ISGID | S_IWGRP);
}

void check_trust(const os::FileStatus& directory, const std::string& path, StoreAccess access) {
  if (directory.kind != os::FileKind::Directory) {
    throw UnusableRoot(path + " is not a directory. Move it away, or choose another cache root.");
  }
  if ((directory.permissions & S_IWOTH) != 0) {
    throw UnusableRoot(path + " is writable for everybody, who could put code into your programs. "
                              "Run 'chmod o-w' on it, or choose another cache root.");
  }
  if ((directory.permissions & S_IWGRP) != 0 && !is_shared(directory) &&
      !has_private_group(directory)) {
    throw UnusableRoot(path + " is writable for its group, who could put code into your programs. "
                              "Run 'chmod g-w' on it, or 'chmod g+s' to share it on purpose.");
  }
  const bool ours = directory.owner == ::geteuid() || directory.owner == 0 ||
                    (is_shared(directory) && os::is_member_of_group(directory.group));
  if (access == StoreAccess::Writable && !ours) {
    throw UnusableRoot(concat(path, " belongs to user ", directory.owner,
                              ", who could put code into your programs. Choose a cache root of "
                              "your own, and name this one in SYCLCACHE_READONLY_DIRS if you "
                              "trust it."));
  }
}

bool check_root(const std::string& root, StoreAccess access) {
  if (root.empty()) {
    throw UnusableRoot(
        "there is no place for a cache, because HOME is not set. Set SYCLCACHE_DIR.");
  }
  const auto check = [access](const std::string& path, os::Links links) {
    const auto status = os::status_of(path, links);
    if (status) {
      check_trust(*status, path, access);
    }
    return status.has_value();
  };
  return check(root, os::Links::Follow) && check(concat(root, '/', tree_name), os::Links::Refuse);
}

} // namespace syclcache
