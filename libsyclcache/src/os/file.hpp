#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sys/types.h>

// Throughout os/, an outcome that callers expect (no such file, the name is taken) is a return
// value, and any other failure is a std::system_error that names the path.
namespace syclcache::os {

enum class FileKind { Regular, Directory, Other };

struct FileStatus {
  FileKind kind = FileKind::Other;
  std::uint64_t size = 0;
  mode_t permissions = 0;
  uid_t owner = 0;
  gid_t group = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  Time modified;
  /// When the file or its attributes last changed. No program can set this time.
  Time changed;
};

enum class Links { Follow, Refuse };

/// An open file descriptor. It is closed on exec.
class File {
public:
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// Opens for reading, without blocking on a FIFO. Nothing if there is no such file.
  static std::optional<File> open(const std::string& path, Links links);

  /// Opens for append(), and creates the file if need be.
  static File open_for_append(const std::string& path);

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }
  FileStatus status() const;

  /// Fills `bytes` unless the file ends first, and returns how many were read.
  std::size_t read_at(std::span<char> bytes, std::uint64_t offset) const;
  /// For bytes that the file is known to have had. Throws FormatError if it ends first.
  void read_exactly(std::span<char> bytes, std::uint64_t offset) const;

  /// Writes everything. Past `ulimit -f` it fails with EFBIG rather than raise SIGXFSZ.
  void write_at(std::string_view bytes, std::uint64_t offset) const;
  void append(std::string_view bytes) const;

  /// Has the effect of a close, so that a network file system sends what was written and reports
  /// any delayed error, but the file stays open and keeps its lock.
  void flush() const;

  /// These do nothing where the file system or the user's rights do not allow the change.
  /// touch() dates the file by the file system's clock, and returns whether it was allowed.
  bool touch() const;
  void set_modified(Time time) const;
  void set_permissions(mode_t permissions) const;
  /// Returns whether it was allowed.
  bool set_owner(uid_t owner, gid_t group) const;

private:
  friend class Directory;

  /// The one place that opens files by name. On failure it returns nothing and leaves the reason in
  /// errno.
  static std::optional<File> try_open(int directory, const char* name, std::string_view path,
                                      int flags, mode_t mode = 0);

  int descriptor_ = -1;
  std::string path_;
};

/// Whether errno says that a name leads nowhere. NFS says ESTALE once another host has removed it.
bool errno_says_absent();

/// Nothing if there is no such file.
std::optional<FileStatus> status_of(const std::string& path, Links links = Links::Follow);
std::optional<FileStatus> status_at(int directory, const char* name, std::string_view path,
                                    Links links);

/// A whole regular file, or nothing if there is none. More than `max_size` bytes is an error.
std::optional<std::string> read_file(const std::string& path, std::size_t max_size);

/// The path with the working directory in front of it, unless it is absolute already.
std::string absolute_path(std::string_view path);

} // namespace syclcache::os
