#pragma once

#include "key/digest.hpp"
#include "os/directory.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache {

/// A file in an entry's place, as a listing shows it. It may be damaged.
struct StoredEntry {
  Digest key;
  std::uint64_t size = 0;
  os::Time last_used;
};

/// Those files of a shard that are ours.
struct Shard {
  unsigned index = 0;
  os::Directory directory;
  std::vector<StoredEntry> entries;
  /// The names of leases and temporary files, whether in use or abandoned.
  std::vector<std::string> work_files;
};

/// A file that was to be created in a shard, and the shard.
struct CreatedFile {
  os::Directory shard;
  /// Nothing if the name was taken.
  std::optional<os::File> file;
};

/// Frees one of our names of whatever has taken it. A directory with something in it is not ours to
/// remove, and is renamed.
void clear_name(const os::Directory& parent, const std::string& name);

/// A store's directory ROOT/v1, opened for changing or for walking it. A hit has no need of one.
/// It may be shared between threads.
///
/// A writer's tree keeps no descriptor, since it lives through a build, during which the host may
/// close ours and open files of its own under the same numbers. It opens the directory for each
/// step.
class Tree {
public:
  /// For maintenance, which loads no code and so need not trust the tree. Creates nothing, and
  /// returns nothing if there is no tree.
  static std::optional<Tree> open(const std::string& root);

  /// For writers. Throws UnusableRoot or std::system_error.
  static Tree open_or_create(const std::string& root);

  /// Throws UnusableRoot or std::system_error if a writer's tree has gone, or has changed hands.
  os::Directory directory() const;

  /// Returns a copy that keeps the directory open, for a run of steps with no build between them.
  Tree kept_open() const;

  /// Whether syclcache has written here. In a tree where it has not, names like ours may be some
  /// other program's: then only files that start as entries do are taken for ours.
  bool is_marked() const { return marked_; }

  /// Throws UnusableRoot if such files are here. A write would mark the tree, and eviction would
  /// then take them for old entries.
  void check_is_not_foreign() const;

  /// Whether the root is this user's own, and is not shared with a group.
  bool is_private() const;

  /// Nothing if there is no such shard.
  std::optional<Shard> scan(unsigned shard) const;

  /// Creates the shard too, if need be.
  CreatedFile create_in_shard(unsigned shard, const std::string& name) const;

  /// So that an emptied store takes no space. Writers cope with a shard that vanishes.
  void remove_shard_if_empty(unsigned shard) const;

  /// Opens or creates one of the tree's own files for reading and writing. A link of either kind in
  /// its place is replaced.
  os::File open_bookkeeping(const std::string& name) const;

private:
  Tree(os::Directory directory, const os::FileStatus& root)
      : path_(directory.path()), directory_(std::move(directory)), root_(root) {}

  bool has_mark() const;
  bool looks_foreign() const;
  std::optional<os::File> create_file(const os::Directory& parent, const std::string& name) const;
  void write_cache_tag(const os::Directory& parent) const;

  std::string path_;
  std::optional<os::Directory> directory_;
  os::FileStatus root_;
  bool marked_ = false;
};

} // namespace syclcache
