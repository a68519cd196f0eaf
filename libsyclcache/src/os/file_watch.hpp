#pragma once

#include "os/file.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>

namespace syclcache::os {

/// What a path led to at some moment. An edit gives another stamp, even if it is undone.
struct FileStamp {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  Time modified;
  Time changed;

  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const FileStatus& status);

/// Nothing if there is no such file. Throws std::system_error.
std::optional<FileStamp> stamp_of(const std::string& path, Links links = Links::Follow);

/// Notices whether any of some paths leads to other content for a while. That includes a file that
/// is edited and restored, and one that appears and vanishes again.
///
/// A file's stamp shows the first. Of the second only the folder's stamp keeps a trace, and a
/// working folder changes all the time, so inotify tells which of its names have changed. A change
/// that inotify has not seen, as on a network file system, counts against all of them.
class FileWatch {
public:
  /// The paths need not exist. Throws std::system_error.
  explicit FileWatch(std::span<const std::string> paths);

  /// A path that may have changed since construction, if there is one. Call it once. Throws
  /// std::system_error.
  std::optional<std::string> find_change();

private:
  /// A name that one of the paths leads through or ends in.
  struct Step {
    std::optional<FileStamp> stamp;
    bool is_folder = false;
    /// Not empty if the name is a symbolic link.
    std::string target;
  };

  struct Folder {
    std::optional<FileStamp> stamp;
    int watch = -1;
    std::map<std::string, Step> steps;
  };

  /// Closes the descriptor, unless the host has closed it and may have a file under its number.
  class Notifier {
  public:
    Notifier();
    Notifier(const Notifier&) = delete;
    Notifier& operator=(const Notifier&) = delete;
    ~Notifier();

    /// Returns the number of the watch, or -1.
    int add(const std::string& folder) const;
    /// The names that were created, removed or renamed, by watch. Empty if any were lost.
    std::multimap<int, std::string> read() const;

  private:
    bool is_ours() const;

    int descriptor_;
  };

  /// Follows symbolic links step by step too, up to so many.
  void add(const std::string& path, int links_left);

  Notifier notifier_;
  /// By their paths, which end in a slash.
  std::map<std::string, Folder> folders_;
};

} // namespace syclcache::os
