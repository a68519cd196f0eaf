#pragma once

#include "os/clock.hpp"

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sys/types.h>

// This header opens, reads, writes and locks files. "The host" is the program into which the
// library is loaded.
//
// Throughout os/, an outcome that callers expect (no such file, the name is taken) is a return
// value, and any other failure is a std::system_error that names the path.
namespace syclcache::os {

enum class FileKind { Regular, Directory, Other };

/// Holds the parts of `struct stat` that the library uses.
struct FileStatus {
  FileKind kind = FileKind::Other;
  std::uint64_t size = 0;
  mode_t permissions = 0;
  uid_t owner = 0;
  gid_t group = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  Time modified;
  /// This is when the file or its attributes last changed (ctime). No program can set it.
  Time changed;
};

/// Says whether the last component of a path is followed if it is a symbolic link.
enum class Links { Follow, Refuse };

/// Owns an open file descriptor, which is closed on exec, and keeps its path for messages.
class File {
public:
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// Opens a file for reading, without blocking on a FIFO. Returns nothing if it does not exist.
  static std::optional<File> open(const std::string& path, Links links);

  /// Opens a file for append(), and creates it if necessary.
  static File open_for_append(const std::string& path);

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }
  FileStatus status() const;

  /// Fills `bytes` unless the file ends first, and returns how many were read.
  std::size_t read_at(std::span<char> bytes, std::uint64_t offset) const;
  /// Fills `bytes` from a part of the file that is known to have existed. Throws FormatError if the
  /// file ends first.
  void read_exactly(std::span<char> bytes, std::uint64_t offset) const;

  /// Writes all the bytes. Beyond `ulimit -f` it fails with EFBIG instead of raising SIGXFSZ.
  void write_at(std::string_view bytes, std::uint64_t offset) const;
  void append(std::string_view bytes) const;

  /// Has the effect of a close, so that a network file system sends what was written and reports
  /// any delayed error, but the file stays open and keeps its lock.
  void flush() const;

  // The next four do nothing if the file system or the user's rights do not allow the change.

  /// Sets the file's date to now, by the file system's clock. Returns whether that was allowed.
  bool touch() const;
  void set_modified(Time time) const;
  void set_permissions(mode_t permissions) const;
  /// Changes the owner and the group. Returns whether that was allowed.
  bool set_owner(uid_t owner, gid_t group) const;

private:
  friend class Directory;

  /// Opens a file; every open by name goes through here. On failure it returns nothing and leaves
  /// the reason in errno.
  static std::optional<File> try_open(int directory, const char* name, std::string_view path,
                                      int flags, mode_t mode = 0);

  int descriptor_ = -1;
  std::string path_;
};

/// Returns whether errno means that a file does not exist. That includes ESTALE, which NFS reports
/// once another machine has removed the file.
bool errno_says_absent();

/// Returns the file's status, or nothing if it does not exist.
std::optional<FileStatus> status_of(const std::string& path, Links links = Links::Follow);
std::optional<FileStatus> status_at(int directory, const char* name, std::string_view path,
                                    Links links);

/// Returns the content of a regular file, or nothing if it does not exist. Throws if it has more
/// than `max_size` bytes.
std::optional<std::string> read_file(const std::string& path, std::size_t max_size);

/// Returns the path with the working directory in front of it, unless it is absolute already.
std::string absolute_path(std::string_view path);

/// Holds an exclusive lock on an open file description (an OFD lock). Unlike a POSIX lock it
/// excludes other threads too. The kernel drops it when the holder dies, and a forked child does
/// not inherit it.
///
/// Callers must be able to go on without the lock: network file systems may have no locks or keep
/// them to one machine, and a holder may be stopped. So the constructor gives up after a timeout.
class FileLock {
public:
  /// Tries to take the lock. The file must be open for writing, and must outlive the lock.
  FileLock(const File& file, Duration timeout);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  bool held() const { return held_; }

  /// Returns whether locking failed because somebody else holds the lock, and not because the file
  /// system has no locks.
  bool is_busy() const { return is_busy_; }

private:
  int descriptor_;
  bool held_ = false;
  bool is_busy_ = false;
  std::atomic<int>* fork_slot_ = nullptr;
};

/// Holds the same kind of lock as FileLock, for a long time and without a descriptor, which the
/// host could close and reuse for a file of its own. A memory mapping keeps the open file
/// description alive instead, and with it the lock. The mapping is never accessed, and a forked
/// child does not inherit it.
class MappedLock {
public:
  /// Tries once to take the lock; held() tells the result. Close the file before destroying the
  /// lock.
  explicit MappedLock(const File& file);
  MappedLock(const MappedLock&) = delete;
  MappedLock& operator=(const MappedLock&) = delete;
  ~MappedLock();

  bool held() const { return held_; }

private:
  void* mapping_;
  bool held_ = false;
  pid_t creator_;
};

/// Returns true only if the file system says for certain that nobody holds a lock on the file.
bool is_unlocked(const File& file);

} // namespace syclcache::os
