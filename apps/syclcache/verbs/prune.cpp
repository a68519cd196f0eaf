#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

ExitStatus prune(const Invocation& invocation) {
  const auto max_size = invocation.parsed("--max-size", parse_size);
  const auto age = invocation.parsed("--older-than", parse_duration);
  admin::PrunePolicy policy{.stale = invocation.has("--stale")};
  policy.max_size = max_size.value_or(age || policy.stale ? 0 : invocation.settings().max_size);
  if (age) {
    policy.used_before = os::now() - *age;
  }
  const bool dry_run = invocation.has("--dry-run");
  return report_pruning(invocation, admin::prune_cache(invocation.settings().dir, policy, dry_run),
                        dry_run);
}

} // namespace

Verb prune_verb() {
  return {.name = "prune",
          .summary = "Remove entries; with no rule, down to the configured size limit",
          .options = {{"--max-size", "SIZE", "Remove the least recently used; 0 is no limit"},
                      {"--older-than", "TIME", "Remove those not used for this long"},
                      {"--stale", "", "Remove those whose driver has been replaced"},
                      {"--dry-run", "", "Only say how much would be removed"},
                      json_option},
          .examples = {"syclcache prune --max-size 2G", "syclcache prune --older-than 30d --stale"},
          .action = prune};
}

} // namespace syclcache::cli
