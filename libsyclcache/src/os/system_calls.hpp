#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>

#include <sys/types.h>

struct flock;
struct stat;
struct timespec;

// This header has the table through which the library calls the file system, and helpers for errno.
namespace syclcache::os {

/// Lists every system call by which the library reads or changes a cache. None is a cancellation
/// point. Tests replace members in order to count calls, make one fail, or die in it.
struct SystemCalls {
  int (*open)(int directory, const char* path, int flags, mode_t mode);
  int (*close)(int file);
  int (*duplicate)(int file);
  int (*status)(int file, struct stat* status);
  int (*status_at)(int directory, const char* path, struct stat* status, int flags);
  ssize_t (*read)(int file, void* bytes, size_t count, off_t offset);
  ssize_t (*write)(int file, const void* bytes, size_t count, off_t offset);
  ssize_t (*list)(int directory, void* records, size_t size);
  int (*lock)(int file, int command, struct flock* range);
  int (*touch)(int file, const struct timespec* times);
  int (*change_mode)(int file, mode_t mode);
  int (*change_owner)(int file, uid_t owner, gid_t group);
  int (*make_directory)(int directory, const char* path, mode_t mode);
  int (*link)(int directory, const char* from, const char* to);
  int (*rename)(int directory, const char* from, const char* to);
  int (*unlink)(int directory, const char* path, int flags);
};

extern SystemCalls system_calls;

/// Makes a call, and repeats it for as long as it fails with EINTR.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

/// Throws a std::system_error for errno, with the message "cannot ACTION PATH: reason".
[[noreturn]] void throw_errno(std::string_view action, std::string_view path);

/// Restores errno at destruction, so that the host program does not see our failures.
class PreservedErrno {
public:
  PreservedErrno() = default;
  PreservedErrno(const PreservedErrno&) = delete;
  PreservedErrno& operator=(const PreservedErrno&) = delete;
  ~PreservedErrno() { errno = value_; }

private:
  int value_ = errno;
};

} // namespace syclcache::os
