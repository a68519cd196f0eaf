#pragma once

#include "os/file.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>

// This header detects files that change while they are in use, such as headers during a build.
namespace syclcache::os {

/// Identifies one version of a file by its metadata. An edit gives another stamp, even if it is
/// undone.
struct FileStamp {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  Time modified;
  Time changed;

  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const FileStatus& status);

/// Returns the file's stamp, or nothing if it does not exist. Throws std::system_error.
std::optional<FileStamp> stamp_of(const std::string& path, Links links = Links::Follow);

/// Detects whether any of a set of paths has led to other content at some time since construction.
/// That includes a file that is edited and restored, and one that appears and vanishes again.
///
/// An edit shows in the file's stamp. A file that came and went shows only in its folder's stamp,
/// and a working folder changes all the time, so inotify is asked which names have changed. If a
/// folder has changed and inotify has seen nothing, as on a network file system, all its names are
/// suspect.
class FileWatch {
public:
  /// Starts watching the paths, which need not exist. Throws std::system_error.
  explicit FileWatch(std::span<const std::string> paths);

  /// Returns a path that may have changed since construction, or nothing if none has. Call it only
  /// once. Throws std::system_error.
  std::optional<std::string> find_change();

private:
  /// Describes one component of a watched path.
  struct Component {
    std::optional<FileStamp> stamp;
    bool is_folder = false;
    /// This is the target of a symbolic link, and is empty for anything else.
    std::string target;
  };

  /// Describes a folder that a watched path leads through.
  struct Folder {
    std::optional<FileStamp> stamp;
    int watch = -1;
    std::map<std::string, Component> components;
  };

  /// Owns an inotify descriptor. The destructor leaves it alone if the host program has closed it,
  /// since the number may then belong to one of the host's files.
  class Notifier {
  public:
    Notifier();
    Notifier(const Notifier&) = delete;
    Notifier& operator=(const Notifier&) = delete;
    ~Notifier();

    /// Starts watching a folder. Returns the watch descriptor, or -1.
    int add(const std::string& folder) const;
    /// Returns the names that were created, removed or renamed, by watch descriptor. Returns none
    /// if any events were lost.
    std::multimap<int, std::string> read() const;

  private:
    bool is_ours() const;

    int descriptor_;
  };

  /// Watches each component of the path, and follows at most `links_left` symbolic links.
  void add(const std::string& path, int links_left);

  Notifier notifier_;
  /// The keys are the folders' paths, which end in a slash.
  std::map<std::string, Folder> folders_;
};

} // namespace syclcache::os
