#include "admin/walk.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"
#include "store/usage.hpp"
#include "store/work_file.hpp"

#include <algorithm>
#include <mutex>
#include <system_error>

namespace syclcache::admin {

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

void settle_shard(const Tree& tree, unsigned shard, std::span<const StoredEntry> entries) {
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

std::size_t collect_litter(const Shard& shard, bool dry_run) {
  std::size_t count = 0;
  for (const std::string& name : find_litter(shard)) {
    count += dry_run || shard.directory.remove_file(name) ? 1 : 0;
  }
  return count;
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
