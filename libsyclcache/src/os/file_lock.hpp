#pragma once

#include "os/clock.hpp"
#include "os/file.hpp"

#include <atomic>

namespace syclcache::os {

/// An exclusive lock on an open file description. Unlike a POSIX lock it excludes other threads
/// too, and the kernel drops it when the holder dies. A forked child does not inherit it.
///
/// Locks are advice here: network file systems may lack them or keep them to one host, and a
/// holder may be stopped. So this waits only as long as told, and may end up not held.
class FileLock {
public:
  /// The file must be open for writing, and must outlive the lock.
  FileLock(const File& file, Duration patience);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  bool held() const { return held_; }

private:
  int descriptor_;
  bool held_ = false;
  std::atomic<int>* fork_slot_ = nullptr;
};

/// True only if the file system says for certain that nobody holds a lock on the file.
bool is_unlocked(const File& file);

} // namespace syclcache::os
