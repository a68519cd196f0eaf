#include "ahead/surroundings.hpp"

#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdlib>

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;
namespace fs = boost::filesystem;

constexpr rlim_t ample_descriptors = 16384;
constexpr int niceness = 10;

std::optional<os::File> lock_folder(const std::string& path) {
  os::File folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), path);
  return ::flock(folder.descriptor(), LOCK_EX | LOCK_NB) == 0 ? std::optional(std::move(folder))
                                                              : std::nullopt;
}

} // namespace

void detach_from_program() {
  if (const os::File terminal(::open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
                              "the terminal");
      terminal.descriptor() >= 0) {
    // A session of our own would do the same, but would get its own share of the processor.
    ::ioctl(terminal.descriptor(), TIOCNOTTY);
  }
  if (::chdir("/") != 0) {
    os::throw_errno("enter", "/");
  }
  const sched_param none{};
  ::sched_setscheduler(0, SCHED_OTHER, &none);
  ::setpriority(PRIO_PROCESS, 0, std::max(::getpriority(PRIO_PROCESS, 0), niceness));
  // Each program and each worker takes a few descriptors.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, ample_descriptors));
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  const rlimit no_core_file{};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
  // A compiler that runs away must be the first to go when memory runs out.
  try {
    os::File::open_for_append("/proc/self/oom_score_adj").append("1000");
  } catch (const std::runtime_error& error) {
    log::debug(error.what());
  }
}

PoolFolder::PoolFolder() {
  // TMPDIR is often a job's own folder, which is removed as soon as the program has ended.
  const fs::path parent = ::access("/tmp", W_OK) == 0 ? "/tmp" : fs::temp_directory_path();
  const std::string prefix = concat("syclcache-pool-", ::geteuid(), '-');
  path_ = (parent / (prefix + "XXXXXX")).string();
  if (::mkdtemp(path_.data()) == nullptr) {
    os::throw_errno("create a folder in", parent.string());
  }
  lock_ = lock_folder(path_);
  ::setenv("TMPDIR", path_.c_str(), 1);
  boost::system::error_code ignored;
  for (const fs::directory_entry& other : fs::directory_iterator(parent, ignored)) {
    const auto status = other.path().filename().string().starts_with(prefix)
                            ? os::status_of(other.path().string(), os::Links::Refuse)
                            : std::nullopt;
    // A new folder may not be locked yet.
    if (status && status->owner == ::geteuid() && os::now() - status->modified > 1min &&
        lock_folder(other.path().string())) {
      fs::remove_all(other.path(), ignored);
    }
  }
}

PoolFolder::~PoolFolder() {
  boost::system::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace syclcache
