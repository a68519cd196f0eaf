#pragma once

#include "admin/catalog.hpp"
#include "admin/staleness.hpp"

#include <optional>
#include <vector>

namespace syclcache::admin {

/// What to remove. An entry goes if any rule says so.
struct PrunePolicy {
  /// For `clear`: every entry goes, and so does what else tells of past builds.
  bool everything = false;
  std::optional<StaleRule> stale;
  os::Time used_before = os::Time::min();
  /// For what the other rules leave. 0 is no limit.
  std::uint64_t max_size = 0;
  /// If set, the rules see only the entries with these keys, which are sorted.
  std::optional<std::vector<Digest>> among;
  /// The time by this host's clock, from which `used_before` was worked out.
  os::Time now = os::now();
};

/// Removes what the policy says, and litter, and leaves the cache's bookkeeping right. Unless the
/// policy is to remove everything, removals count as evictions. A dry run writes nothing.
///
/// A `max_size` that is too small for most single entries is taken for a mistake: it is reported,
/// and not applied.
Pruning prune_cache(Catalog& catalog, PrunePolicy policy, bool dry_run,
                    const StageWatcher& watcher = {});

} // namespace syclcache::admin
