#pragma once

#include "os/directory.hpp"
#include "os/file_lock.hpp"
#include "store/tree.hpp"

#include <string>

namespace syclcache {

/// Sixteen digits for this kernel and its view of the shard's file system. A lock says whether its
/// holder lives only to those with the same tag: NFS and Lustre may keep locks to one host.
std::string host_tag(const os::Directory& directory);

/// A temporary file. Like a lease, it is locked while it is in use and removed afterwards.
class WorkFile {
public:
  WorkFile(os::Directory shard, std::string name, os::File file);
  WorkFile(const WorkFile&) = delete;
  WorkFile& operator=(const WorkFile&) = delete;
  ~WorkFile();

  const os::Directory& shard() const { return shard_; }
  const std::string& name() const { return name_; }
  const os::File& file() const { return file_; }

private:
  os::Directory shard_;
  std::string name_;
  os::File file_;
  os::FileLock lock_;
  pid_t creator_;
};

/// Whether a work file's owner is known to be dead. `owner_tag` is the host tag that it left.
bool owner_is_dead(const os::Directory& shard, const os::File& file, std::string_view owner_tag);

/// The longest time between two writes to a lease that is in use.
inline constexpr os::Duration longest_heartbeat = std::chrono::seconds(1);

/// The start of a work file: all of a lease.
std::string read_lease_line(const os::File& file);

/// The shard's work files that nobody will come back for. If another host's lease seems old, this
/// listens to it for a few seconds, since that host's clock may be wrong, or ours.
std::vector<std::string> find_litter(const Shard& shard);

/// For use inside a program: it does not wait, and leaves what is in doubt.
void remove_litter(const Shard& shard);

} // namespace syclcache
