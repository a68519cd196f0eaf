#pragma once

#include "admin/prune_policy.hpp"

namespace syclcache::admin {

/// Sizes are disk use, as the size limit counts it.
struct Pruning {
  std::uint64_t removed = 0;
  std::uint64_t freed = 0;
  std::uint64_t remaining = 0;
  std::uint64_t remaining_size = 0;
  std::uint64_t litter = 0;
  std::vector<std::string> errors;
};

/// Removes what the policy says, and litter and empty shards, and corrects the usage table. Unless
/// the policy is to remove everything, removals count as evictions. A dry run writes nothing.
/// Throws UnusableRoot.
Pruning prune_cache(const std::string& root, const PrunePolicy& policy, bool dry_run);

} // namespace syclcache::admin
