#pragma once

#include "admin/findings.hpp"
#include "cli/cache_choice.hpp"
#include "cli/verb.hpp"

namespace syclcache::cli {

/// What `prune` and `clear` say. There is a result for each of the chosen caches.
ExitStatus report_pruning(const Invocation& invocation, const CacheChoice& caches,
                          std::span<const admin::Pruning> results, bool dry_run);

} // namespace syclcache::cli
