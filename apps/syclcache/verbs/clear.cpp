#include "admin/prune.hpp"
#include "options/cache_options.hpp"
#include "output/pruning.hpp"
#include "output/stage_progress.hpp"

namespace syclcache::cli {
namespace {

ExitStatus clear(const Invocation& invocation) {
  const bool dry_run = invocation.has(dry_run_option.name);
  const CacheChoice caches = chosen_caches(invocation);
  std::vector<admin::Pruning> results;
  results.reserve(caches.catalogs.size());
  for (const auto& catalog : caches.catalogs) {
    results.push_back(
        admin::prune_cache(*catalog, {.everything = true}, dry_run, terminal_stage_watcher()));
  }
  return report_pruning(invocation, caches, results, dry_run);
}

} // namespace

Verb clear_verb() {
  return {.name = "clear",
          .summary = "Remove every entry, and the record of misses",
          .options = {dry_run_option, all_option, layout_option, json_option},
          .examples = {"syclcache clear", "syclcache clear --dir /scratch/cache --dry-run",
                       "syclcache clear --layout driver"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = clear};
}

} // namespace syclcache::cli
