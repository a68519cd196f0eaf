#include "admin/verify.hpp"

#include <algorithm>
#include <tuple>

namespace syclcache::admin {

Verification verify_cache(Catalog& catalog, bool repair, const StageWatcher& watcher) {
  Verification result = catalog.verify(
      repair, begin_stage(watcher, "checking", [&catalog] { return catalog.estimate_count(); }));
  std::ranges::sort(result.problems, {}, [](const Problem& problem) {
    return std::tuple(!problem.key, problem.key, std::string_view(problem.path), problem.kind);
  });
  drop_repeats(result.errors);
  return result;
}

} // namespace syclcache::admin
