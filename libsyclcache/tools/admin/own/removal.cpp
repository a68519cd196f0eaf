#include "admin/own/removal.hpp"

#include "admin/walk.hpp"
#include "store/history.hpp"
#include "store/usage.hpp"

#include <system_error>

namespace syclcache::admin {
namespace {

/// Leaves in the shard's list the entries that remain.
Pruning remove_from(const Tree& tree, Shard& shard, const Catalog::EntryTest& is_doomed,
                    bool dry_run) {
  Pruning result;
  std::vector<Digest> removed;
  const std::uint64_t size_before = usage_of(shard.entries).disk_size();
  std::erase_if(shard.entries, [&](const StoredEntry& entry) {
    if (!is_doomed(entry)) {
      return false;
    }
    try {
      if (dry_run || shard.directory.remove_file(entry_name(entry.key))) {
        removed.push_back(entry.key);
      }
      return true;
    } catch (const std::system_error& error) {
      // The cause is the shard's, so one message will do.
      result.errors = {error.what()};
      return false;
    }
  });
  if (!dry_run && tree.is_marked()) {
    record_removal(tree, Remover::Maintenance, removed);
  }
  result.removed = removed.size();
  result.remaining = shard.entries.size();
  result.remaining_size = usage_of(shard.entries).disk_size();
  result.freed = size_before - result.remaining_size;
  return result;
}

} // namespace

Pruning remove_from_store(const Tree& tree, const Catalog::EntryTest& is_doomed, bool dry_run) {
  Pruning total;
  std::vector<Pruning> parts(shard_count);
  total.errors = walk_shards(tree, [&](unsigned index, std::optional<Shard> shard) {
    if (shard) {
      parts[index] = remove_from(tree, *shard, is_doomed, dry_run);
      parts[index].litter = collect_litter(*shard, dry_run);
    }
    if (!dry_run) {
      settle_shard(tree, index, shard ? shard->entries : std::span<const StoredEntry>());
    }
  });
  for (const Pruning& part : parts) {
    total += part;
  }
  return total;
}

} // namespace syclcache::admin
