#pragma once

#include "os/file.hpp"
#include "os/signals.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

// This header works on the names in a directory, which other users and other hosts may be changing
// at the same time. Errors are reported as os/file.hpp describes.
namespace syclcache::os {

enum class Access { Read, ReadWrite };

/// Holds a directory open. Names are looked up relative to its descriptor and symbolic links in it
/// are never followed, so nobody can redirect us by changing the tree while we work in it. Copies
/// share one descriptor.
class Directory {
public:
  /// Opens a directory, or returns nothing if it does not exist. The path may lead through symbolic
  /// links, and `links` says whether its last component may be one.
  static std::optional<Directory> open(const std::string& path, Links links = Links::Follow);

  /// Opens a directory, first creating it and any missing parents with the given permissions.
  static Directory open_or_create(const std::string& path, mode_t permissions);

  const File& file() const { return *self_; }
  const std::string& path() const { return self_->path(); }
  std::string path_of(std::string_view name) const;

  /// Returns every name except "." and "..", in no particular order.
  std::vector<std::string> names() const;

  /// Opens a subdirectory. Returns nothing if the name is absent, or is a file or a symbolic link.
  std::optional<Directory> open_directory(const std::string& name) const;

  /// Opens a file. Returns nothing if the name is absent.
  std::optional<File> open_file(const std::string& name, Access access) const;
  std::optional<FileStatus> status_of(const std::string& name) const;

  /// Creates a file, subject to the umask. Returns nothing if the name is taken.
  std::optional<File> create_file(const std::string& name, mode_t permissions) const;
  /// Creates a subdirectory, subject to the umask. Returns false if the name is taken.
  bool create_directory(const std::string& name, mode_t permissions) const;

  /// Makes `to` a hard link to `from`, or renames the file if the file system has no hard links.
  /// Returns false if `to` is taken.
  bool link(const std::string& from, const std::string& to) const;

  /// Renames a file, replacing whatever `to` names.
  void rename(const std::string& from, const std::string& to) const;

  /// Removes a file. Returns false if the name was absent.
  bool remove_file(const std::string& name) const;

  /// Removes a file and ignores errors. Use it for clean-up, where a failure only leaves a stale
  /// file.
  void try_remove_file(const std::string& name) const noexcept;
  bool try_remove_empty_directory(const std::string& name) const noexcept;

private:
  explicit Directory(File self) : self_(std::make_shared<File>(std::move(self))) {}

  std::shared_ptr<const File> self_;
};

/// Returns whether the name refers to this open file, and the file has no other hard link.
bool is_only_name(const Directory& directory, const std::string& name, const File& file);

/// Makes the kernel ask the file system about a name again. A network client may have cached a "not
/// found", or a size that another host has changed since. Nothing on disk changes.
void refresh_name(const Directory& directory, const std::string& name) noexcept;

/// Returns whether a file's owner is a user other than root. `nobody` does not count, because
/// inside a container the real root's files seem to belong to `nobody`.
bool is_ordinary_user(uid_t owner);

/// Keeps root from being redirected by a user's symbolic link. Throws std::system_error if this
/// process is root and the path leads through one user's link to something that this user does not
/// own. `reached` is the status of what the path has opened.
void check_symlink_owners(const std::string& path, const FileStatus& reached);

/// Writes one of the user's files under a hidden name, and renames it in commit(). A reader sees
/// the old file or the whole new one. The hidden file is removed after an error or a deferred
/// signal.
class AtomicFile {
public:
  /// Creates the hidden file. The folder must outlive this object.
  AtomicFile(const Directory& folder, std::string name);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const File& file() const { return file_; }
  std::string final_path() const { return folder_.path_of(name_); }

  void commit();

private:
  const CleanupGuard guard_;
  const Directory& folder_;
  const std::string name_;
  /// This is empty once the file has its final name.
  std::string hidden_name_;
  const File file_;
};

} // namespace syclcache::os
