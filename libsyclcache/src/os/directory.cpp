#include "os/directory.hpp"

#include "os/buffer.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <cstddef>
#include <cstring>

#include <dirent.h>
#include <fcntl.h>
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

} // namespace syclcache::os
