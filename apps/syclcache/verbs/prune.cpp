#include "admin/prune.hpp"

#include "admin/kinds/places.hpp"
#include "options/cache_options.hpp"
#include "output/pruning.hpp"
#include "output/stage_progress.hpp"

namespace syclcache::cli {
namespace {

ExitStatus prune(const Invocation& invocation) {
  const auto max_size = invocation.parsed("--max-size", parse_size);
  const auto age = invocation.parsed("--older-than", parse_duration);
  admin::PrunePolicy rules{.stale = invocation.has("--stale"), .max_size = max_size.value_or(0)};
  if (age) {
    rules.used_before = os::now() - *age;
  }
  const bool dry_run = invocation.has("--dry-run");
  const CacheChoice caches = chosen_caches(invocation);

  // A limit that cannot be read stops the work before any of it is done.
  std::vector<admin::PrunePolicy> policies(caches.catalogs.size(), rules);
  for (std::size_t index = 0; !max_size && !age && !rules.stale && index < policies.size();
       ++index) {
    policies[index].max_size = admin::configured_limit(
        caches.catalogs[index]->layout(), invocation.settings(), invocation.environment);
  }
  std::vector<admin::Pruning> results(policies.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    results[index] = admin::prune_cache(*caches.catalogs[index], policies[index], dry_run,
                                        terminal_stage_watcher());
  }
  return report_pruning(invocation, caches, results, dry_run);
}

} // namespace

Verb prune_verb() {
  return {.name = "prune",
          .summary = "Remove entries; with no rule, down to the configured size limit",
          .options = {{"--max-size", "SIZE", "Remove the least recently used; 0 is no limit"},
                      {"--older-than", "TIME", "Remove those not used for this long"},
                      {"--stale", "", "Remove those whose driver has been replaced"},
                      {"--dry-run", "", "Only say how much would be removed"},
                      all_option,
                      layout_option,
                      json_option},
          .examples = {"syclcache prune --max-size 2G", "syclcache prune --older-than 30d --stale",
                       "syclcache prune --all --older-than 90d --dry-run"},
          .pending_entries = PendingEntries::WaitBriefly,
          .action = prune};
}

} // namespace syclcache::cli
