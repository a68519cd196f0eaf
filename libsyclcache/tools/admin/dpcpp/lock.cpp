#include "admin/dpcpp/lock.hpp"

#include <cerrno>
#include <thread>

#include <sys/file.h>
#include <sys/stat.h>

namespace syclcache::admin::dpcpp {
namespace {

/// DirectoryLock makes syclcache's processes take turns at removing stale locks. Two of them may
/// both find a lock stale, and the slower would then remove the new lock that has taken its place.
/// DPC++ knows nothing of this.
class DirectoryLock {
public:
  explicit DirectoryLock(const os::Directory& folder) : descriptor_(folder.file().descriptor()) {
    // A turn takes two system calls. Whoever holds on for longer is not one of us, and some file
    // systems cannot lock a directory at all.
    constexpr std::chrono::seconds timeout{1};
    const os::Stopwatch waited;
    while (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           waited.elapsed() < timeout) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock() { ::flock(descriptor_, LOCK_UN); }

private:
  int descriptor_;
};

} // namespace

bool is_stale(const os::FileStatus& lock) {
  return lock.kind == os::FileKind::Regular && lock.modified < os::now() - stale_age;
}

bool remove_if_stale(const os::Directory& folder, const std::string& name) {
  const DirectoryLock turn(folder);
  const auto status = folder.status_of(name);
  return status && is_stale(*status) && folder.remove_file(name);
}

LockFile::LockFile(const os::Directory& folder, std::string name)
    : folder_(folder), name_(std::move(name)) {
  throw_if_interrupted();
  file_ = folder_.create_file(name_, S_IRUSR | S_IWUSR);
}

LockFile::~LockFile() {
  try {
    release();
  } catch (const std::exception&) {
    folder_.try_remove_file(name_);
  }
}

void LockFile::release() {
  if (file_) {
    // NFS would keep a file that is removed while open under another name.
    file_.reset();
    folder_.remove_file(name_);
  }
}

void LockFile::commit(const std::string& name, std::string_view content,
                      const os::FileStatus& model) {
  const os::File& file = file_.value(); // NOLINT(bugprone-unchecked-optional-access)
  file.write_at(content, 0);
  file.flush();
  if (!file.set_owner(model.owner, model.group)) {
    file.set_owner(static_cast<uid_t>(-1), model.group);
  }
  file.set_permissions(model.permissions & DEFFILEMODE);
  folder_.rename(name_, name);
  file_.reset();
}

} // namespace syclcache::admin::dpcpp
