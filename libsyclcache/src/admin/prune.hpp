#pragma once

#include "admin/catalog.hpp"
#include "admin/prune_policy.hpp"

namespace syclcache::admin {

/// Removes what the policy says, and litter, and leaves the cache's bookkeeping right. Unless the
/// policy is to remove everything, removals count as evictions. A dry run writes nothing.
Pruning prune_cache(Catalog& catalog, const PrunePolicy& policy, bool dry_run,
                    const StageWatcher& watcher = {});

} // namespace syclcache::admin
