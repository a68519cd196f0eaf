#include "admin/catalog.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

namespace syclcache::admin {

std::uint64_t Catalog::estimate_count() {
  std::atomic<std::uint64_t> count = 0;
  scan([&count](std::span<const StoredEntry> batch) { count += batch.size(); });
  return count;
}

Catalog::ProgressSink begin_stage(const StageWatcher& watcher, std::string_view stage,
                                  const std::function<std::uint64_t()>& count) {
  return watcher ? watcher(stage, count()) : [](std::uint64_t) {};
}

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
