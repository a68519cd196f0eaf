#pragma once

#include "os/directory.hpp"
#include "os/file.hpp"
#include "store/tree.hpp"

#include <string>

// This header manages work files: the leases and temporary files that lie beside the entries while
// these are built and written. A work file is stale once its owner has died.
namespace syclcache {

/// Returns sixteen hexadecimal digits that identify this kernel and its mount of the directory's
/// file system. Only a process with the same tag can tell from a lock whether its holder lives,
/// because NFS and Lustre may keep locks to one machine.
std::string host_tag(const os::Directory& directory);

/// Owns a temporary file. Like a lease, the file is locked while it is in use and removed
/// afterwards.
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

/// Returns whether a work file's owner is known to be dead. `owner_tag` is the owner's host_tag().
bool owner_is_dead(const os::Directory& shard, const os::File& file, std::string_view owner_tag);

/// A live holder writes to its lease at least this often.
inline constexpr os::Duration longest_heartbeat = std::chrono::seconds(1);

/// Returns the first bytes of a work file, which for a lease are its whole content.
std::string read_lease_line(const os::File& file);

/// Returns the names of the shard's stale work files. If another machine's lease seems old, this
/// watches it for a few seconds first, since either machine's clock may be wrong.
std::vector<std::string> find_stale_files(const Shard& shard);

/// Removes the shard's stale work files. It runs inside programs, so it never waits, and keeps any
/// file that is in doubt.
void remove_stale_files(const Shard& shard);

} // namespace syclcache
