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

  /// Whether it is not held because somebody else holds it, and not for want of locks.
  bool is_busy() const { return is_busy_; }

private:
  int descriptor_;
  bool held_ = false;
  bool is_busy_ = false;
  std::atomic<int>* fork_slot_ = nullptr;
};

/// The same kind of lock, for a long time. It needs no descriptor, which the host could close and
/// use for a file of its own. A mapping keeps the open file description alive instead, and so the
/// lock. The mapping is never touched, and a forked child does not get it.
class LastingLock {
public:
  /// Does not wait, and may end up not held. Close the file before destroying the lock.
  explicit LastingLock(const File& file);
  LastingLock(const LastingLock&) = delete;
  LastingLock& operator=(const LastingLock&) = delete;
  ~LastingLock();

  bool held() const { return held_; }

private:
  void* mapping_;
  bool held_ = false;
  pid_t creator_;
};

/// True only if the file system says for certain that nobody holds a lock on the file.
bool is_unlocked(const File& file);

} // namespace syclcache::os
