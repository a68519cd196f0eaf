#include "admin/catalog.hpp"

#include <atomic>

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

} // namespace syclcache::admin
