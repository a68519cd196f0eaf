#pragma once

#include "admin/findings.hpp"
#include "admin/parallel.hpp"

#include <functional>
#include <span>

// What all maintenance shares. Other processes go on using the store meanwhile, so any entry may
// vanish or be replaced at any moment.
namespace syclcache::admin {

/// Nothing for a cache that does not exist yet. Throws UnusableRoot.
std::optional<Tree> open_for_maintenance(const std::string& root);

/// Visits shards in parallel, with nothing for one that does not exist. Returns a message for each
/// that could not be read, or whose visit failed.
std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit);

/// Records that the shard holds `entries`, and removes it if it is empty.
void settle_shard(const Tree& tree, unsigned shard, std::span<const StoredEntry> entries);

/// Removes the shard's litter, unless `dry_run`, and returns the number of files.
std::size_t collect_litter(const Shard& shard, bool dry_run);

/// Reads the entry's header. Nothing if it has vanished.
std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry);

} // namespace syclcache::admin
