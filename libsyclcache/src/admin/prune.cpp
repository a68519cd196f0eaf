#include "admin/prune.hpp"

#include "admin/walk.hpp"
#include "store/counters.hpp"
#include "store/usage.hpp"

#include <algorithm>
#include <mutex>
#include <system_error>

namespace syclcache::admin {
namespace {

std::vector<StoredEntry> plan(const Tree& tree, const std::string& root, const PrunePolicy& policy,
                              std::vector<std::string>& errors) {
  std::vector<PruneCandidate> candidates;
  Makers makers;
  std::mutex mutex;
  errors = walk_shards(tree, [&](unsigned, const std::optional<Shard>& shard) {
    for (const StoredEntry& entry : shard ? shard->entries : std::span<const StoredEntry>()) {
      const auto described = policy.stale ? describe_entry(root, entry) : std::nullopt;
      const auto maker =
          described && described->summary ? maker_of(*described->summary) : std::nullopt;
      const std::lock_guard lock(mutex);
      candidates.push_back({entry});
      if (maker) {
        auto& [known, last_made] = *makers.try_emplace(*maker).first;
        last_made = std::max(last_made, described->summary->details.created);
        candidates.back().maker = &known;
      }
    }
  });
  return choose_victims(std::move(candidates), makers, policy);
}

/// An entry that was used or replaced after the plan was made is no longer the one that was meant.
bool is_victim(const StoredEntry& entry, std::span<const StoredEntry> victims) {
  const auto found = std::ranges::lower_bound(victims, entry.key, {}, &StoredEntry::key);
  return found != victims.end() && found->key == entry.key && found->last_used == entry.last_used;
}

/// Leaves in the shard's list the entries that remain.
Pruning remove_from(Shard& shard, const std::function<bool(const StoredEntry&)>& is_doomed,
                    bool dry_run) {
  Pruning result;
  const std::uint64_t size_before = usage_of(shard.entries).disk_size();
  std::erase_if(shard.entries, [&](const StoredEntry& entry) {
    if (!is_doomed(entry)) {
      return false;
    }
    try {
      result.removed += dry_run || shard.directory.remove_file(entry_name(entry.key)) ? 1 : 0;
      return true;
    } catch (const std::system_error& error) {
      // The cause is the shard's, so one message will do.
      result.errors = {error.what()};
      return false;
    }
  });
  result.remaining = shard.entries.size();
  result.remaining_size = usage_of(shard.entries).disk_size();
  result.freed = size_before - result.remaining_size;
  return result;
}

} // namespace

Pruning prune_cache(const std::string& root, const PrunePolicy& policy, bool dry_run) {
  Pruning total;
  const auto tree = open_for_maintenance(root);
  if (!tree) {
    return total;
  }
  const std::vector<StoredEntry> victims = plan(*tree, root, policy, total.errors);
  const auto is_doomed = [&](const StoredEntry& entry) {
    return policy.everything || is_victim(entry, victims);
  };
  std::vector<Pruning> parts(shard_count);
  const auto errors = walk_shards(*tree, [&](unsigned index, std::optional<Shard> shard) {
    if (shard) {
      parts[index] = remove_from(*shard, is_doomed, dry_run);
      parts[index].litter = collect_litter(*shard, dry_run);
    }
    if (!dry_run) {
      settle_shard(*tree, index, shard ? shard->entries : std::span<const StoredEntry>());
    }
  });
  total.errors.insert(total.errors.end(), errors.begin(), errors.end());
  for (const Pruning& part : parts) {
    total.removed += part.removed;
    total.freed += part.freed;
    total.remaining += part.remaining;
    total.remaining_size += part.remaining_size;
    total.litter += part.litter;
    total.errors.insert(total.errors.end(), part.errors.begin(), part.errors.end());
  }
  try {
    if (!dry_run && !policy.everything && total.removed > 0 && tree->is_marked()) {
      Counters evictions;
      evictions[Counter::Evictions] = total.removed;
      add_to_counters(*tree, evictions);
    }
  } catch (const std::runtime_error& error) {
    total.errors.emplace_back(error.what());
  }
  // Both walks meet a shard that cannot be read.
  std::ranges::sort(total.errors);
  total.errors.erase(std::unique(total.errors.begin(), total.errors.end()), total.errors.end());
  return total;
}

} // namespace syclcache::admin
