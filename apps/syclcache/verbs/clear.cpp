#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

ExitStatus clear(const Invocation& invocation) {
  return report_pruning(invocation,
                        admin::prune_cache(invocation.settings().dir, {.everything = true}, false),
                        false);
}

} // namespace

Verb clear_verb() {
  return {.name = "clear",
          .summary = "Remove every entry, and keep the counters",
          .options = {json_option},
          .examples = {"syclcache clear", "syclcache clear --dir /scratch/cache"},
          .action = clear};
}

} // namespace syclcache::cli
