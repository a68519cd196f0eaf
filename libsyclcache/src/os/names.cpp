#include "os/names.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::os {

bool is_only_name(const Directory& directory, const std::string& name, const File& file) {
  // The count is taken by name: the open file also has one link if ours has just been removed.
  struct stat named{};
  if (uninterrupted([&] {
        return system_calls.status_at(directory.file().descriptor(), name.c_str(), &named,
                                      AT_SYMLINK_NOFOLLOW);
      }) != 0) {
    throw_errno("examine", file.path());
  }
  return named.st_nlink <= 1 && named.st_ino == file.status().inode;
}

void refresh_name(const Directory& directory, const std::string& name) noexcept {
  // A name that is about to be created is looked up past the caches, and a link to a directory is
  // then always refused.
  uninterrupted(
      [&] { return system_calls.link(directory.file().descriptor(), ".", name.c_str()); });
}

bool is_ordinary_user(uid_t owner) {
  constexpr uid_t nobody = 65534;
  return owner != 0 && owner != nobody;
}

void check_is_not_misled(const std::string& path, const FileStatus& reached) {
  if (::geteuid() != 0) {
    return;
  }
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string step = path.substr(0, end);
    const auto status = status_of(step, Links::Refuse);
    if (status && status->kind == FileKind::Other && is_ordinary_user(status->owner) &&
        status->owner != reached.owner) {
      errno = EACCES;
      throw_errno(concat("follow user ", status->owner, "'s symbolic link ", step,
                         " to a folder of user ", reached.owner, ','),
                  path);
    }
  }
}

} // namespace syclcache::os
