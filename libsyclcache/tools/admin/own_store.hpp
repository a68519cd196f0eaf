#pragma once

#include "admin/catalog.hpp"
#include "store/trust.hpp"

#include <functional>
#include <span>

// These functions maintain a store in syclcache's own layout, whose entries are spread over folders
// called shards. Other processes go on using the store meanwhile, so any entry may vanish or be
// replaced at any moment.
namespace syclcache::admin {

/// Returns whether syclcache has written to this root.
bool is_store(const std::string& root);

/// Opens the store as a catalog. A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_store(const std::string& root,
                                    StoreAccess access = StoreAccess::Writable);

/// Opens the store's folders. Returns nothing if the cache does not exist yet. Throws UnusableRoot.
std::optional<Tree> open_for_maintenance(const std::string& root);

/// Calls `visit` in parallel with the index and the listing of each shard; the listing is absent if
/// the shard does not exist. Returns a message for each shard that could not be read, or whose
/// visit failed.
std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit);

/// Reads the entry's header. Returns nothing if the entry has vanished.
std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry);

} // namespace syclcache::admin
