#include "store/trust.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/tree.hpp"

#include <algorithm>
#include <system_error>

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

void check_writable(const std::string& root) {
  // What counts is the tree, or else the folder in which it would be created.
  std::string path = concat(root, '/', tree_name);
  while (::access((path + "/.").c_str(), W_OK) != 0) {
    if (errno != ENOENT || path == "/") {
      const std::string reason = std::generic_category().message(errno);
      throw UnusableRoot(concat("cannot write to ", root, ": ", reason,
                                ". Choose another cache root, or set SYCLCACHE_MODE=read-only "
                                "for programs that only use it."));
    }
    if (os::status_of(path, os::Links::Refuse) && !os::status_of(path)) {
      throw UnusableRoot(path + " is a symbolic link that leads nowhere. Create the folder that it "
                                "names, or remove the link.");
    }
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
  }
  if (const auto tree = Tree::open(root)) {
    tree->check_is_not_foreign();
  }
}

} // namespace syclcache
