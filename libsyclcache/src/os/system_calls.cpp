#include "os/system_calls.hpp"

#include "os/signals.hpp"
#include "os/text.hpp"

#include <cstdio>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace syclcache::os {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is a constant initialisation
constinit SystemCalls system_calls = {
    .open = [](int directory, const char* path, int flags,
               mode_t mode) { return uncancelled<::openat>(directory, path, flags, mode); },
    .close = uncancelled<::close>,
    .duplicate = [](int file) { return ::fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); },
    .status = ::fstat,
    .status_at = ::fstatat,
    .read = uncancelled<::pread>,
    .write = uncancelled<::pwrite>,
    .list = [](int directory, void* records,
               size_t size) { return ::syscall(SYS_getdents64, directory, records, size); },
    .lock = [](int file, int command,
               flock* range) { return uncancelled<::fcntl>(file, command, range); },
    .touch = ::futimens,
    .change_mode = ::fchmod,
    .change_owner = ::fchown,
    .make_directory = ::mkdirat,
    .link = [](int directory, const char* from,
               const char* to) { return ::linkat(directory, from, directory, to, 0); },
    .rename = [](int directory, const char* from,
                 const char* to) { return ::renameat(directory, from, directory, to); },
    .unlink = ::unlinkat,
};

void throw_errno(std::string_view action, std::string_view path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), concat("cannot ", action, ' ', path));
}

} // namespace syclcache::os
