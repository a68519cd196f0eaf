#pragma once

#include "key/digest.hpp"
#include "os/directory.hpp"

#include <optional>
#include <string>
#include <vector>

// This header creates and walks the directories of a store. The tree is the directory ROOT/v1, and
// the shards are its 256 subdirectories: see store/layout.hpp.
namespace syclcache {

/// Describes a file that has an entry's name. Its content has not been checked.
struct StoredEntry {
  Digest key;
  std::uint64_t size = 0;
  os::Time last_used;
};

/// Lists the files in one shard that belong to syclcache.
struct Shard {
  unsigned index = 0;
  os::Directory directory;
  std::vector<StoredEntry> entries;
  /// These are the names of leases and temporary files, whether in use or abandoned.
  std::vector<std::string> work_files;
};

/// Holds the result of Tree::create_in_shard().
struct CreatedFile {
  os::Directory shard;
  /// This is empty if the name was taken.
  std::optional<os::File> file;
};

/// Removes whatever occupies a name that syclcache needs. A directory that is not empty is not ours
/// to remove, so it is renamed instead.
void clear_name(const os::Directory& parent, const std::string& name);

/// Gives access to a store's directory ROOT/v1, for changing or walking it. A hit does not need
/// one. It may be shared between threads.
///
/// A tree from open_or_create() keeps no descriptor, and opens the directory again for each step.
/// It lives through a build, during which the host program may close our descriptors and reuse
/// their numbers.
class Tree {
public:
  /// Opens the tree for maintenance, which loads no code and so need not trust it. Creates nothing,
  /// and returns nothing if there is no tree.
  static std::optional<Tree> open(const std::string& root);

  /// Opens the tree for a writer, and creates it if necessary. Throws UnusableRoot or
  /// std::system_error.
  static Tree open_or_create(const std::string& root);

  /// Returns the open directory. Throws UnusableRoot or std::system_error if a writer's tree has
  /// been removed, or can no longer be trusted.
  os::Directory directory() const;

  const std::string& path() const { return path_; }

  /// Returns a copy that keeps the directory open, for a series of steps with no build between
  /// them.
  Tree kept_open() const;

  /// Returns whether syclcache has written here before. If not, files with names like ours may be
  /// another program's, and only those that start with an entry's signature count as ours.
  bool is_marked() const { return marked_; }

  /// Throws UnusableRoot if the tree is unmarked and holds another program's files with names like
  /// ours. A write would mark the tree, and eviction would then take them for old entries.
  void check_is_not_foreign() const;

  /// Returns whether the root belongs to this user, and is not shared with a group.
  bool is_private() const;

  /// Lists the files of a shard. Returns nothing if the shard does not exist.
  std::optional<Shard> scan(unsigned shard) const;

  /// Creates a file in a shard, and the shard too if necessary.
  CreatedFile create_in_shard(unsigned shard, const std::string& name) const;

  /// Removes an empty shard, so that an emptied store takes no space. Writers cope with a shard
  /// that vanishes.
  void remove_shard_if_empty(unsigned shard) const;

  /// Opens or creates a bookkeeping file, such as the counters, for reading and writing. A symbolic
  /// or hard link in its place is replaced.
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
