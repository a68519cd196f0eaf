#pragma once

#include "admin/catalog.hpp"
#include "admin/parallel.hpp"
#include "store/trust.hpp"

#include <functional>
#include <span>

namespace syclcache::admin {

/// Whether syclcache has written to this root.
bool is_store(const std::string& root);

/// Our own store. A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_store(const std::string& root,
                                    StoreAccess access = StoreAccess::Writable);

// What all maintenance shares. Other processes go on using the store meanwhile, so any entry may
// vanish or be replaced at any moment.

/// Nothing for a cache that does not exist yet. Throws UnusableRoot.
std::optional<Tree> open_for_maintenance(const std::string& root);

/// Visits shards in parallel, with nothing for one that does not exist. Returns a message for each
/// that could not be read, or whose visit failed.
std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit);

/// Reads the entry's header. Nothing if it has vanished.
std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry);

} // namespace syclcache::admin
