#include "store/tree.hpp"

#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "store/entry.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"

#include <system_error>

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache {
namespace {

/// Tells backup programs to skip the directory: https://bford.info/cachedir/
constexpr std::string_view cache_tag = "Signature: 8a477f597d28d172789f06886806bc55\n"
                                       "# This directory is a cache made by syclcache.\n";

// Until apply_root_permissions() has run, nobody else can get in.
constexpr mode_t private_directory = 0700;
constexpr mode_t private_file = 0600;

/// Each retry needs another process to remove the shard within a few microseconds.
constexpr int max_attempts = 8;

/// An unmarked tree may be a copy of just our shards. It is foreign once this many files in a row
/// are not entries, since so many would not all be damaged.
constexpr unsigned foreign_sample_size = 16;

/// Returns whether a file or directory still has the private permissions that it was created with.
/// It gets its real ones in a second step, since the umask is the host program's. In a shared root
/// another member can come between the two steps, and the creator can die there.
bool awaits_sharing(const os::FileStatus& status) {
  return (status.permissions & S_IRWXG) == 0;
}

/// Waits until the name has its permissions or is gone. If that does not happen and it is empty, it
/// is removed, so that the caller can create it again.
void await_sharing(const os::Directory& parent, const std::string& name) {
  // The creator needs microseconds, but on a crowded machine it may lose the processor meanwhile.
  // Should it be slower than this, it only loses one write.
  constexpr std::chrono::milliseconds timeout{500};
  for (const os::Stopwatch waited;; os::sleep_uncancelled(timeout / 100)) {
    const auto status = parent.status_of(name);
    if (!status || !awaits_sharing(*status)) {
      return;
    }
    if (waited.elapsed() > timeout) {
      if (!parent.try_remove_empty_directory(name) && status->size == 0) {
        parent.try_remove_file(name);
      }
      return;
    }
  }
}

bool holds_entry(const os::Directory& shard, const std::string& name) {
  const auto file = shard.open_file(name, os::Access::Read);
  return file && looks_like_entry(*file);
}

/// Gives a new file or directory its permissions. Only those of the root restrict access: what lies
/// below it is readable for all who get that far, and in a shared root writable for the group,
/// whatever the umask is.
void apply_root_permissions(const os::FileStatus& root, const os::File& created,
                            os::FileKind kind) {
  const mode_t directory_permissions = is_shared(root) ? 02775 : 0755;
  if (::geteuid() == 0 && root.owner != 0) {
    // An administrator's maintenance must not leave files that the owner cannot change.
    created.set_owner(root.owner, root.group);
  }
  created.set_permissions(directory_permissions & (kind == os::FileKind::Directory ? 07777 : 0666));
}

/// Opens something that another member of a shared root may have created and not yet given its
/// permissions.
template <class Open>
auto open_among_members(const os::FileStatus& root, const os::Directory& parent,
                        const std::string& name, const Open& open) {
  try {
    return open();
  } catch (const std::system_error& error) {
    if (error.code().value() != EACCES || !is_shared(root)) {
      throw;
    }
  }
  await_sharing(parent, name);
  return open();
}

/// Gives permissions to a file or directory that a killed process has left private. It must not
/// fill with data that others cannot reach.
void finish_permissions(const os::FileStatus& root, const os::File& file) {
  if (is_shared(root)) {
    const os::FileStatus status = file.status();
    if (awaits_sharing(status) && status.owner == ::geteuid() && status.group == root.group) {
      apply_root_permissions(root, file, status.kind);
    }
  }
}

struct OpenedDirectory {
  /// This is empty if the name is taken by something else, or has vanished again.
  std::optional<os::Directory> directory;
  bool created = false;
};

OpenedDirectory open_or_create_below(const os::FileStatus& root, const os::Directory& parent,
                                     const std::string& name) {
  const auto open = [&] {
    return open_among_members(root, parent, name, [&] { return parent.open_directory(name); });
  };
  OpenedDirectory opened{open()};
  if (!opened.directory) {
    opened.created = parent.create_directory(name, private_directory);
    if (!opened.created) {
      os::refresh_name(parent, name);
    }
    opened.directory = open();
  }
  if (opened.directory && opened.created) {
    apply_root_permissions(root, opened.directory->file(), os::FileKind::Directory);
  } else if (opened.directory) {
    finish_permissions(root, opened.directory->file());
  }
  return opened;
}

} // namespace

void clear_name(const os::Directory& parent, const std::string& name) {
  const auto status = parent.status_of(name);
  if (status && status->kind != os::FileKind::Directory) {
    parent.remove_file(name);
  } else if (status && !parent.try_remove_empty_directory(name)) {
    const std::string aside = concat(name, ".aside.", os::random_number());
    parent.rename(name, aside);
    log::warning("moved a folder that was in the way to ", parent.path_of(aside));
  }
}

std::optional<Tree> Tree::open(const std::string& root) {
  const auto root_directory = os::Directory::open(root);
  auto directory = root_directory ? root_directory->open_directory(tree_name) : std::nullopt;
  if (!directory) {
    return std::nullopt;
  }
  Tree tree(std::move(*directory), root_directory->file().status());
  os::check_symlink_owners(root, tree.root_);
  tree.marked_ = tree.has_mark();
  return tree;
}

Tree Tree::open_or_create(const std::string& root) {
  const auto root_directory = os::Directory::open_or_create(root, private_directory);
  const os::FileStatus root_status = root_directory.file().status();
  check_trust(root_status, root, StoreAccess::Writable);

  auto [directory, created] = open_or_create_below(root_status, root_directory, tree_name);
  if (!directory) {
    throw UnusableRoot(root_directory.path_of(tree_name) + " is not a directory. Move it away.");
  }
  Tree tree(std::move(*directory), root_status);
  if (created) {
    tree.write_cache_tag(tree.directory());
    // In a root such as the home directory, a tag would keep the user's files out of backups.
    if (root_directory.names().size() == 1) {
      tree.write_cache_tag(root_directory);
    }
  }
  check_trust(tree.directory().file().status(), tree.path_, StoreAccess::Writable);
  tree.check_is_not_foreign();
  tree.marked_ = true;
  tree.directory_.reset();
  return tree;
}

os::Directory Tree::directory() const {
  if (directory_) {
    return *directory_;
  }
  auto opened = os::Directory::open(path_, os::Links::Refuse);
  if (!opened) {
    os::throw_errno("open the directory", path_);
  }
  check_trust(opened->file().status(), path_, StoreAccess::Writable);
  return std::move(*opened);
}

Tree Tree::kept_open() const {
  Tree copy = *this;
  copy.directory_ = directory();
  return copy;
}

void Tree::check_is_not_foreign() const {
  if (!has_mark() && looks_foreign()) {
    throw UnusableRoot(path_ + " holds another program's files with names like those "
                               "of entries. Choose another cache root.");
  }
}

bool Tree::is_private() const {
  return root_.owner == ::geteuid() && !is_shared(root_);
}

bool Tree::looks_foreign() const {
  const os::Directory top = directory();
  unsigned foreign_files = 0;
  for (unsigned index = 0; index < shard_count && foreign_files < foreign_sample_size; ++index) {
    const auto shard = top.open_directory(shard_name(index));
    for (const std::string& name : shard ? shard->names() : std::vector<std::string>()) {
      const auto parsed = parse_name(index, name);
      const bool has_entry_name = parsed && parsed->kind == ShardFileName::Kind::Entry;
      const auto status = has_entry_name ? shard->status_of(name) : std::nullopt;
      if (status && status->kind == os::FileKind::Regular) {
        if (holds_entry(*shard, name)) {
          return false;
        }
        if (++foreign_files == foreign_sample_size) {
          break;
        }
      }
    }
  }
  return foreign_files > 0;
}

bool Tree::has_mark() const {
  const os::Directory top = directory();
  if (top.status_of(usage_name) || top.status_of(counters_name)) {
    return true;
  }
  const auto status = top.status_of(cache_tag_name);
  if (!status || status->kind != os::FileKind::Regular) {
    return false;
  }
  std::string text(cache_tag.size(), '\0');
  const auto tag = top.open_file(cache_tag_name, os::Access::Read);
  return tag && tag->read_at(text, 0) == text.size() && text == cache_tag;
}

std::optional<os::File> Tree::create_file(const os::Directory& parent,
                                          const std::string& name) const {
  auto file = parent.create_file(name, private_file);
  if (file) {
    apply_root_permissions(root_, *file, os::FileKind::Regular);
  }
  return file;
}

void Tree::write_cache_tag(const os::Directory& parent) const {
  try {
    const auto status = parent.status_of(cache_tag_name);
    if (status && (status->kind != os::FileKind::Regular || status->size != 0)) {
      return;
    }
    if (status) {
      parent.remove_file(cache_tag_name);
    }
    if (const auto tag = create_file(parent, cache_tag_name)) {
      tag->write_at(cache_tag, 0);
    }
  } catch (const std::system_error& error) {
    log::debug(error.what());
  }
}

std::optional<Shard> Tree::scan(unsigned shard) const {
  auto opened = directory().open_directory(shard_name(shard));
  if (!opened) {
    return std::nullopt;
  }
  Shard found{shard, std::move(*opened)};
  for (std::string& name : found.directory.names()) {
    const auto parsed = parse_name(shard, name);
    const auto status = parsed ? found.directory.status_of(name) : std::nullopt;
    if (!status || status->kind != os::FileKind::Regular ||
        (!marked_ && !holds_entry(found.directory, name))) {
      continue;
    }
    if (parsed->kind == ShardFileName::Kind::Entry) {
      found.entries.push_back({parsed->key, status->size, status->modified});
    } else {
      found.work_files.push_back(std::move(name));
    }
  }
  return found;
}

CreatedFile Tree::create_in_shard(unsigned shard, const std::string& name) const {
  const os::Directory top = directory();
  const std::string directory_name = shard_name(shard);
  // Eviction removes a shard that it has emptied. That can happen after we have created it or
  // opened it, up to the moment when our file is in it.
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    auto [directory, created] = open_or_create_below(root_, top, directory_name);
    if (!directory) {
      continue;
    }
    if (created) {
      // The tree's creator may have been killed, or met a full disk. This is rare enough a time
      // to make up for that.
      write_cache_tag(top);
    }
    try {
      auto file = create_file(*directory, name);
      return {std::move(*directory), std::move(file)};
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT && error.code().value() != ESTALE) {
        throw;
      }
    }
  }
  throw UnusableRoot(top.path_of(directory_name) + " is not a directory. Move it away.");
}

void Tree::remove_shard_if_empty(unsigned shard) const {
  directory().try_remove_empty_directory(shard_name(shard));
}

os::File Tree::open_bookkeeping(const std::string& name) const {
  const os::Directory top = directory();
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const auto status = top.status_of(name);
    const auto open = [&] { return top.open_file(name, os::Access::ReadWrite); };
    if (!status) {
      if (auto created = create_file(top, name)) {
        return std::move(*created);
      }
    } else if (status->kind != os::FileKind::Regular) {
      clear_name(top, name);
    } else if (auto file = open_among_members(root_, top, name, open)) {
      // Through a hard link, we would write to a file that lies outside.
      if (os::is_only_name(top, name, *file)) {
        finish_permissions(root_, *file);
        return std::move(*file);
      }
      clear_name(top, name);
    }
    os::refresh_name(top, name);
  }
  throw UnusableRoot(top.path_of(name) + " keeps vanishing.");
}

} // namespace syclcache
