#pragma once

#include "os/file.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace syclcache::os {

enum class Access { Read, ReadWrite };

/// An open directory. Names are looked up in it directly and symbolic links in it are never
/// followed, so nobody can redirect us by changing the tree while we work in it. Copies share
/// one descriptor.
class Directory {
public:
  /// Nothing if there is no such directory. The path may lead through links, and `links` says
  /// whether its last name may be one.
  static std::optional<Directory> open(const std::string& path, Links links = Links::Follow);

  /// Opens it, after creating it and its missing parents with the given permissions.
  static Directory open_or_create(const std::string& path, mode_t permissions);

  const File& file() const { return *self_; }
  const std::string& path() const { return self_->path(); }
  std::string path_of(std::string_view name) const;

  /// Every name but "." and "..", in no order.
  std::vector<std::string> names() const;

  /// Nothing if the name is absent or is not a real directory.
  std::optional<Directory> open_directory(const std::string& name) const;

  /// Nothing if the name is absent.
  std::optional<File> open_file(const std::string& name, Access access) const;
  std::optional<FileStatus> status_of(const std::string& name) const;

  /// Nothing, or false, if the name is taken. The umask applies.
  std::optional<File> create_file(const std::string& name, mode_t permissions) const;
  bool create_directory(const std::string& name, mode_t permissions) const;

  /// Gives a file a further name, or, where there are no hard links, a new one. False if taken.
  bool link(const std::string& from, const std::string& to) const;

  /// Replaces whatever `to` names.
  void rename(const std::string& from, const std::string& to) const;

  /// False if the name was absent.
  bool remove_file(const std::string& name) const;

  /// For clean-up, where a failure leaves only litter.
  void try_remove_file(const std::string& name) const noexcept;
  bool try_remove_empty_directory(const std::string& name) const noexcept;

private:
  explicit Directory(File self) : self_(std::make_shared<File>(std::move(self))) {}

  std::shared_ptr<const File> self_;
};

} // namespace syclcache::os
