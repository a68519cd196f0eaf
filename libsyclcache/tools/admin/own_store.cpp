#include "admin/own_store.hpp"

#include "admin/parallel.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/counters.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"
#include "store/history.hpp"
#include "store/layout.hpp"
#include "store/profile.hpp"
#include "store/trust.hpp"
#include "store/work_file.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>

namespace syclcache::admin {
namespace {

/// Records in the usage table that the shard holds `entries`, and removes the shard if it is empty.
void update_shard_usage(const Tree& tree, unsigned shard, std::span<const StoredEntry> entries) {
  if (!tree.is_marked()) {
    return;
  }
  if (entries.empty()) {
    tree.remove_shard_if_empty(shard);
  }
  // The table is locked anew for each shard, so that programs are not kept waiting. Our own threads
  // queue here instead of polling for that lock.
  static std::mutex turn;
  const std::lock_guard lock(turn);
  UsageTable table(tree);
  table.set(shard, usage_of(entries));
  table.save();
}

/// Removes the shard's litter, unless `dry_run` is set, and returns the number of those files.
std::size_t collect_litter(const Shard& shard, bool dry_run) {
  std::size_t count = 0;
  for (const std::string& name : find_stale_files(shard)) {
    count += dry_run || shard.directory.remove_file(name) ? 1 : 0;
  }
  return count;
}

/// A profile is stored as an entry, but is not counted as one.
bool counts_as_entry(const os::Directory& shard, const Digest& key) try {
  const auto file = shard_of(key) == profile_shard
                        ? shard.open_file(entry_name(key), os::Access::Read)
                        : std::nullopt;
  return !file || !is_profile_key(read_entry_summary(*file, file->status().size, key).key_fields);
} catch (const std::runtime_error&) {
  return true;
}

/// Removes the shard's entries that pass the test, and leaves the others in its list.
Pruning remove_from(const Tree& tree, Shard& shard, const Catalog::EntryTest& should_remove,
                    bool dry_run) {
  Pruning result;
  std::vector<Digest> removed;
  const std::uint64_t size_before = usage_of(shard.entries).disk_size();
  std::erase_if(shard.entries, [&](const StoredEntry& entry) {
    const bool counts = counts_as_entry(shard.directory, entry.key);
    result.remaining += counts ? 1 : 0;
    if (!should_remove(entry)) {
      return false;
    }
    try {
      if (dry_run || shard.directory.remove_file(entry_name(entry.key))) {
        removed.push_back(entry.key);
        result.removed += counts ? 1 : 0;
      }
      result.remaining -= counts ? 1 : 0;
      return true;
    } catch (const std::system_error& error) {
      // The cause is the shard's, so one message will do.
      result.errors = {error.what()};
      return false;
    }
  });
  if (!dry_run && tree.is_marked()) {
    record_removal(tree, RemovalCause::Maintenance, removed);
  }
  result.remaining_size = usage_of(shard.entries).disk_size();
  result.freed = size_before - result.remaining_size;
  return result;
}

/// Removes the entries that pass the test, litter and empty shards, and corrects the usage table. A
/// dry run writes nothing.
Pruning remove_from_store(const Tree& tree, const Catalog::EntryTest& should_remove, bool dry_run) {
  Pruning total;
  std::vector<Pruning> parts(shard_count);
  total.errors = walk_shards(tree, [&](unsigned index, std::optional<Shard> shard) {
    if (shard) {
      parts[index] = remove_from(tree, *shard, should_remove, dry_run);
      parts[index].litter = collect_litter(*shard, dry_run);
    }
    if (!dry_run) {
      update_shard_usage(tree, index, shard ? shard->entries : std::span<const StoredEntry>());
    }
  });
  for (const Pruning& part : parts) {
    total += part;
  }
  return total;
}

/// Removes the entry unless a program has put a good one in its place. `checked` is open, so its
/// inode's number cannot have been given to another file.
void remove_damaged(const os::Directory& shard, const Digest& key, const os::File& checked) {
  const auto is_checked = [&](const std::string& name) {
    const auto status = shard.status_of(name);
    return status && status->inode == checked.status().inode;
  };
  const std::string name = entry_name(key);
  if (!is_checked(name)) {
    return;
  }
  // It can still be replaced before an unlink. A rename lets us see what we took, and put it back.
  const std::string aside = temporary_name(key, host_tag(shard));
  try {
    shard.rename(name, aside);
  } catch (const std::system_error&) {
    // A full disk may have no room for another name.
    if (is_checked(name)) {
      shard.remove_file(name);
    }
    return;
  }
  if (!is_checked(aside) && shard.status_of(aside)) {
    shard.link(aside, name);
  }
  shard.remove_file(aside);
}

void verify_one(const os::Directory& shard, const Digest& key, bool repair, Verification& result) {
  std::optional<os::File> file;
  try {
    file = shard.open_file(entry_name(key), os::Access::Read);
    if (!file) {
      return;
    }
    verify_entry(*file, file->status().size, key);
    if (!counts_as_entry(shard, key)) {
      return;
    }
  } catch (const FormatError& damage) {
    result.problems.push_back({key, file->path(), problem_kind::damaged, damage.what()});
    try {
      if (repair) {
        remove_damaged(shard, key, *file);
        result.problems.back().repair = Repair::Removed;
      }
    } catch (const std::system_error& error) {
      result.errors.emplace_back(error.what());
    }
  } catch (const std::system_error& error) {
    // Over NFS, a file that another host removes goes stale even while it is open.
    if (error.code().value() == ESTALE) {
      return;
    }
    result.problems.push_back(
        {key, shard.path_of(entry_name(key)), problem_kind::unreadable, error.what()});
  }
  ++result.checked;
}

/// Checks every byte of every entry. It writes only if `repair` is set: it then removes damaged
/// entries and litter, and corrects the usage table.
Verification verify_store(const Tree& tree, bool repair, const Catalog::ProgressSink& progress) {
  Verification total;
  std::vector<Verification> parts(shard_count);
  total.errors = walk_shards(tree, [&](unsigned index, std::optional<Shard> shard) {
    if (shard) {
      for (const StoredEntry& entry : shard->entries) {
        verify_one(shard->directory, entry.key, repair, parts[index]);
        progress(1);
      }
      parts[index].litter = collect_litter(*shard, !repair);
    }
    if (repair) {
      // Reading a shard takes long enough for programs to have added to it.
      shard = tree.scan(index);
      update_shard_usage(tree, index, shard ? shard->entries : std::span<const StoredEntry>());
    }
  });
  for (const Verification& part : parts) {
    total.checked += part.checked;
    total.litter += part.litter;
    total.problems.insert(total.problems.end(), part.problems.begin(), part.problems.end());
    total.errors.insert(total.errors.end(), part.errors.begin(), part.errors.end());
  }
  return total;
}

class StoreCatalog final : public Catalog {
public:
  StoreCatalog(const std::string& root, StoreAccess access)
      : root_(root), access_(access), tree_(open_for_maintenance(root)) {}

  Layout layout() const override { return Layout::Syclcache; }
  const std::string& root() const override { return root_; }

  std::vector<std::string> scan(const Visitor& visit) override {
    if (!tree_) {
      return {};
    }
    return walk_shards(*tree_, [&visit](unsigned, const std::optional<Shard>& shard) {
      if (shard) {
        visit(shard->entries);
      }
    });
  }

  /// Counts names, which is several times faster than a scan.
  std::uint64_t estimate_count() override {
    std::atomic<std::uint64_t> count = 0;
    in_parallel(tree_ ? shard_count : 0, [&](std::size_t index) {
      try {
        const auto shard =
            tree_->directory().open_directory(shard_name(static_cast<unsigned>(index)));
        count += shard ? shard->names().size() : 0;
      } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the work reports it
      }
    });
    return count;
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    auto described = describe_entry(root_, entry);
    if (described) {
      described->is_read_only = access_ == StoreAccess::ReadOnly;
    }
    return described;
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return tree_ ? verify_store(*tree_, repair, progress) : Verification{};
  }

  Pruning remove(const EntryTest& should_remove, bool dry_run) override {
    return tree_ ? remove_from_store(*tree_, should_remove, dry_run) : Pruning{};
  }

  void count_evictions(std::uint64_t count) override {
    if (tree_ && tree_->is_marked()) {
      add_to_counter(*tree_, Counter::Evictions, count);
    }
  }

  void forget_builds() override {
    if (tree_ && tree_->is_marked()) {
      forget_misses(*tree_);
    }
  }

  std::optional<os::Time> read_clock() override try {
    if (!tree_ || !tree_->is_marked()) {
      return std::nullopt;
    }
    const os::File file = tree_->open_bookkeeping(usage_name);
    return file.touch() ? std::optional(file.status().modified) : std::nullopt;
  } catch (const std::runtime_error&) {
    // The removal reports a store that cannot be written.
    return std::nullopt;
  }

private:
  std::string root_;
  StoreAccess access_;
  std::optional<Tree> tree_;
};

} // namespace

bool is_store(const std::string& root) {
  const auto tree = open_for_maintenance(root);
  return tree && tree->is_marked();
}

std::unique_ptr<Catalog> open_store(const std::string& root, StoreAccess access) {
  return std::make_unique<StoreCatalog>(root, access);
}

std::optional<Tree> open_for_maintenance(const std::string& root) {
  if (root.empty()) {
    throw UnusableRoot("there is no cache, because HOME is not set. Set SYCLCACHE_DIR.");
  }
  try {
    return Tree::open(root);
  } catch (const std::system_error& error) {
    throw UnusableRoot(concat(error.what(), ". Name a directory that you may read, with --dir or "
                                            "SYCLCACHE_DIR."));
  }
}

std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit) {
  std::vector<std::string> errors(shard_count);
  in_parallel(shard_count, [&](std::size_t index) {
    try {
      const auto shard = static_cast<unsigned>(index);
      visit(shard, tree.scan(shard));
    } catch (const std::runtime_error& error) {
      errors[index] = error.what();
    }
  });
  std::erase(errors, "");
  // Trouble with the usage table is the same for every shard.
  errors.erase(std::unique(errors.begin(), errors.end()), errors.end());
  return errors;
}

std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry) {
  DescribedEntry described{entry, entry_path(root, entry.key)};
  try {
    const auto file = os::File::open(described.path, os::Links::Refuse);
    if (!file) {
      return std::nullopt;
    }
    described.file.size = file->status().size;
    described.summary = read_entry_summary(*file, described.file.size, entry.key);
  } catch (const FormatError& error) {
    described.problem = error.what();
  } catch (const std::system_error& error) {
    if (error.code().value() == ESTALE) {
      return std::nullopt;
    }
    described.problem = error.what();
    described.unreadable = true;
  }
  return described;
}

} // namespace syclcache::admin
