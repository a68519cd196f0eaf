#include "os/file_watch.hpp"

#include "os/bytes.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

/// Tells our descriptor from any other, which fstat cannot do for inotify. Without O_ASYNC the
/// signal is never sent.
constexpr int owner_mark = SIGSTKFLT;

/// The kernel follows this many symbolic links in one path.
constexpr int max_links = 40;

std::string target_of(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(std::max<ssize_t>(::readlink(path.c_str(), target.data(), target.size()), 0));
  return target;
}

std::uint64_t inode_of(const std::optional<FileStamp>& stamp) {
  return stamp ? stamp->inode : 0;
}

} // namespace

FileStamp stamp_of(const FileStatus& status) {
  return {status.inode, status.size, status.modified, status.changed};
}

std::optional<FileStamp> stamp_of(const std::string& path, Links links) {
  const auto status = status_of(path, links);
  return status ? std::optional(stamp_of(*status)) : std::nullopt;
}

FileWatch::Notifier::Notifier() : descriptor_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  ::fcntl(descriptor_, F_SETSIG, owner_mark);
}

FileWatch::Notifier::~Notifier() {
  if (is_ours()) {
    uncancelled<::close>(descriptor_);
  }
}

bool FileWatch::Notifier::is_ours() const {
  return ::fcntl(descriptor_, F_GETSIG) == owner_mark;
}

int FileWatch::Notifier::add(const std::string& folder) const {
  return ::inotify_add_watch(descriptor_, folder.c_str(), IN_CREATE | IN_DELETE | IN_MOVE);
}

std::multimap<int, std::string> FileWatch::Notifier::read() const {
  std::multimap<int, std::string> names;
  std::array<char, 4096> events{};
  while (is_ours()) {
    const ssize_t size = uncancelled<::read>(descriptor_, events.data(), events.size());
    if (size <= 0) {
      return names;
    }
    for (ByteReader reader({events.data(), static_cast<std::size_t>(size)}); !reader.at_end();) {
      const auto watch = reader.read<int>();
      const auto mask = reader.read<std::uint32_t>();
      const std::string_view name = reader.take(reader.skip(4).read<std::uint32_t>());
      if ((mask & IN_Q_OVERFLOW) != 0) {
        return {};
      }
      names.emplace(watch, name.substr(0, name.find('\0')));
    }
  }
  return {};
}

FileWatch::FileWatch(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    add(path, max_links);
  }
}

void FileWatch::add(const std::string& path, int links_left) {
  std::string reached = path.starts_with('/') ? "/" : "./";
  const std::vector<std::string> names = split(path, "/");
  for (auto name = names.begin(); name != names.end(); reached += *name++ + '/') {
    const auto [folder, is_new_folder] = folders_.try_emplace(reached);
    if (is_new_folder) {
      folder->second.watch = notifier_.add(reached);
      folder->second.stamp = stamp_of(reached);
    }
    const auto [place, is_new_component] = folder->second.components.try_emplace(*name);
    Component& component = place->second;
    if (const auto own =
            is_new_component ? status_of(reached + *name, Links::Refuse) : std::nullopt) {
      component = {stamp_of(*own), own->kind == FileKind::Directory,
                   own->kind == FileKind::Other ? target_of(reached + *name) : ""};
    }
    if (!component.target.empty() && links_left > 0) {
      add(concat(component.target.starts_with('/') ? "" : reached, component.target, '/',
                 join({name + 1, names.end()}, "/")),
          links_left - 1);
    }
    if (!component.is_folder) {
      return;
    }
  }
}

std::optional<std::string> FileWatch::find_change() {
  // The stamps come first, so that each change that they show has its event.
  std::map<std::string, bool> folder_has_changed;
  for (const auto& [path, folder] : folders_) {
    const auto now = stamp_of(path);
    if (inode_of(now) != inode_of(folder.stamp)) {
      return path;
    }
    folder_has_changed[path] = now != folder.stamp;
  }
  const std::multimap<int, std::string> events = notifier_.read();
  for (const auto& [path, folder] : folders_) {
    const auto [first, last] = events.equal_range(folder.watch);
    for (auto event = first; event != last; ++event) {
      if (folder.components.contains(event->second)) {
        return path + event->second;
      }
    }
    const bool is_in_doubt = folder_has_changed[path] && first == last;
    for (const auto& [name, component] : folder.components) {
      const auto now = stamp_of(path + name, Links::Refuse);
      const bool is_untouched = now && now == component.stamp;
      const bool is_as_before =
          component.is_folder ? inode_of(now) == inode_of(component.stamp) : now == component.stamp;
      if (!is_as_before || (is_in_doubt && !is_untouched)) {
        return path + name;
      }
    }
  }
  return std::nullopt;
}

} // namespace syclcache::os
