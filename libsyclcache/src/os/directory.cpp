#include "os/directory.hpp"

#include "os/bytes.hpp"
#include "os/machine.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <cstddef>
#include <cstring>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

constexpr int directory_flags = O_RDONLY | O_DIRECTORY;

void create_with_parents(const std::string& path, mode_t permissions) {
  const auto create = [&] {
    return uninterrupted([&] {
             return system_calls.make_directory(AT_FDCWD, path.c_str(), permissions);
           }) == 0 ||
           errno == EEXIST;
  };
  if (create()) {
    return;
  }
  const std::size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    create_with_parents(path.substr(0, slash), permissions);
    if (create()) {
      return;
    }
  }
  throw_errno("create", path);
}

File create_hidden_file(const Directory& folder, std::string& chosen_name) {
  for (;;) {
    chosen_name = concat(".syclcache.", random_number());
    if (auto file = folder.create_file(chosen_name, 0666)) {
      return std::move(*file);
    }
  }
}

} // namespace

std::optional<Directory> Directory::open(const std::string& path, Links links) {
  const int flags = directory_flags | (links == Links::Refuse ? O_NOFOLLOW : 0);
  if (auto self = File::try_open(AT_FDCWD, path.c_str(), path, flags)) {
    return Directory(std::move(*self));
  }
  if (errno != ENOENT) {
    throw_errno("open the directory", path);
  }
  return std::nullopt;
}

Directory Directory::open_or_create(const std::string& path, mode_t permissions) {
  auto directory = open(path);
  if (!directory) {
    create_with_parents(path, permissions);
    directory = open(path);
  }
  if (!directory) {
    throw_errno("create", path);
  }
  return std::move(*directory);
}

std::string Directory::path_of(std::string_view name) const {
  std::string whole;
  whole.reserve(path().size() + 1 + name.size());
  whole.append(path()).append(1, '/').append(name);
  return whole;
}

std::vector<std::string> Directory::names() const {
  if (::lseek(self_->descriptor(), 0, SEEK_SET) != 0) {
    throw_errno("list", path());
  }
  std::vector<std::string> names;
  // Room for the 400 entries that a shard has in a cache of 100,000.
  Buffer records(std::size_t{32} << 10);
  for (;;) {
    const ssize_t size = uninterrupted(
        [&] { return system_calls.list(self_->descriptor(), records.data(), records.size()); });
    // A directory that was removed after we opened it is as good as empty.
    if (size == 0 || (size < 0 && errno_says_absent())) {
      return names;
    }
    if (size < 0) {
      throw_errno("list", path());
    }
    for (const char* record = records.data(); record < records.data() + size;) {
      const std::string_view name = record + offsetof(dirent64, d_name);
      if (name != "." && name != "..") {
        names.emplace_back(name);
      }
      decltype(dirent64::d_reclen) length = 0;
      std::memcpy(&length, record + offsetof(dirent64, d_reclen), sizeof length);
      record += length;
    }
  }
}

std::optional<Directory> Directory::open_directory(const std::string& name) const {
  const std::string path = path_of(name);
  if (auto self =
          File::try_open(self_->descriptor(), name.c_str(), path, directory_flags | O_NOFOLLOW)) {
    return Directory(std::move(*self));
  }
  if (!errno_says_absent() && errno != ELOOP) {
    throw_errno("open the directory", path);
  }
  return std::nullopt;
}

std::optional<File> Directory::open_file(const std::string& name, Access access) const {
  const std::string path = path_of(name);
  auto file = File::try_open(self_->descriptor(), name.c_str(), path,
                             (access == Access::Read ? O_RDONLY : O_RDWR) | O_NOFOLLOW);
  if (!file && !errno_says_absent()) {
    throw_errno("open", path);
  }
  return file;
}

std::optional<FileStatus> Directory::status_of(const std::string& name) const {
  return status_at(self_->descriptor(), name.c_str(), path_of(name), Links::Refuse);
}

std::optional<File> Directory::create_file(const std::string& name, mode_t permissions) const {
  const std::string path = path_of(name);
  auto file = File::try_open(self_->descriptor(), name.c_str(), path, O_RDWR | O_CREAT | O_EXCL,
                             permissions);
  if (!file && errno != EEXIST) {
    throw_errno("create", path);
  }
  return file;
}

bool Directory::create_directory(const std::string& name, mode_t permissions) const {
  const std::string path = path_of(name);
  const int result = uninterrupted(
      [&] { return system_calls.make_directory(self_->descriptor(), name.c_str(), permissions); });
  if (result != 0 && errno != EEXIST) {
    throw_errno("create", path);
  }
  return result == 0;
}

bool Directory::link(const std::string& from, const std::string& to) const {
  const std::string path = path_of(to);
  if (uninterrupted(
          [&] { return system_calls.link(self_->descriptor(), from.c_str(), to.c_str()); }) == 0) {
    return true;
  }
  if (errno == EEXIST) {
    return false;
  }
  if (errno != EPERM && errno != ENOTSUP && errno != ENOSYS) {
    throw_errno("create", path);
  }
  if (status_of(to)) {
    return false;
  }
  rename(from, to);
  return true;
}

void Directory::rename(const std::string& from, const std::string& to) const {
  const std::string path = path_of(to);
  if (uninterrupted([&] {
        return system_calls.rename(self_->descriptor(), from.c_str(), to.c_str());
      }) != 0) {
    throw_errno("replace", path);
  }
}

bool Directory::remove_file(const std::string& name) const {
  const std::string path = path_of(name);
  const int result =
      uninterrupted([&] { return system_calls.unlink(self_->descriptor(), name.c_str(), 0); });
  if (result != 0 && !errno_says_absent()) {
    throw_errno("remove", path);
  }
  return result == 0;
}

void Directory::try_remove_file(const std::string& name) const noexcept {
  uninterrupted([&] { return system_calls.unlink(self_->descriptor(), name.c_str(), 0); });
}

bool Directory::try_remove_empty_directory(const std::string& name) const noexcept {
  return uninterrupted([&] {
           return system_calls.unlink(self_->descriptor(), name.c_str(), AT_REMOVEDIR);
         }) == 0;
}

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

void check_symlink_owners(const std::string& path, const FileStatus& reached) {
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

AtomicFile::AtomicFile(const Directory& folder, std::string name)
    : folder_(folder), name_(std::move(name)), file_(create_hidden_file(folder, hidden_name_)) {}

AtomicFile::~AtomicFile() {
  if (!hidden_name_.empty()) {
    folder_.try_remove_file(hidden_name_);
  }
}

void AtomicFile::commit() {
  file_.flush();
  folder_.rename(hidden_name_, name_);
  hidden_name_.clear();
}

} // namespace syclcache::os
