#pragma once

#include "admin/findings.hpp"
#include "admin/prune_policy.hpp"

namespace syclcache::admin {

/// Removes what the policy says, and litter and empty shards, and corrects the usage table. Unless
/// the policy is to remove everything, removals count as evictions. A dry run writes nothing.
/// Throws UnusableRoot.
Pruning prune_cache(const std::string& root, const PrunePolicy& policy, bool dry_run);

} // namespace syclcache::admin
