#include "admin/prune.hpp"

#include <algorithm>
#include <mutex>

namespace syclcache::admin {
namespace {

struct PrunePlan {
  /// Sorted by key.
  std::vector<PruneCandidate> victims;
  std::uint64_t entry_count = 0;
  std::vector<std::string> errors;

  /// An entry that was used or replaced after the plan was made is no longer the one that was
  /// meant.
  bool dooms(const StoredEntry& entry) const {
    const auto found = std::ranges::lower_bound(victims, entry.key, {}, &PruneCandidate::key);
    return found != victims.end() && found->key() == entry.key &&
           found->entry.last_used == entry.last_used;
  }
};

bool records_drivers(const Catalog& catalog) {
  return catalog.layout() != Layout::Driver;
}

std::optional<Maker> known_maker(const std::optional<DescribedEntry>& entry) {
  if (!entry || !entry->summary ||
      (entry->layout != Layout::Syclcache && entry->field(key_field::driver).empty())) {
    return std::nullopt;
  }
  return maker_of(*entry->summary);
}

PrunePlan plan_pruning(Catalog& catalog, const PrunePolicy& policy,
                       const Catalog::ProgressSink& progress) {
  const bool needs_makers = policy.stale && records_drivers(catalog);
  std::vector<PruneCandidate> candidates;
  Makers makers;
  std::mutex mutex;
  PrunePlan plan;
  plan.errors = catalog.scan([&](std::span<const StoredEntry> batch) {
    std::vector<PruneCandidate> found;
    found.reserve(batch.size());
    for (const StoredEntry& entry : batch) {
      found.push_back({entry});
      const auto described = needs_makers ? catalog.describe(entry) : std::nullopt;
      if (const auto maker = known_maker(described)) {
        const std::lock_guard lock(mutex);
        auto& [known, last_made] = *makers.try_emplace(*maker).first;
        last_made = std::max(last_made, described->summary->details.created);
        found.back().maker = &known;
      }
    }
    {
      const std::lock_guard lock(mutex);
      candidates.insert(candidates.end(), found.begin(), found.end());
    }
    progress(batch.size());
  });
  plan.entry_count = candidates.size();
  plan.victims = choose_victims(std::move(candidates), makers, policy, catalog.layout());
  return plan;
}

} // namespace

Pruning prune_cache(Catalog& catalog, const PrunePolicy& policy, bool dry_run,
                    const StageWatcher& watcher) {
  const auto estimate = [&catalog] { return catalog.estimate_count(); };
  const bool needs_plan = policy.compares_entries();
  const PrunePlan plan =
      needs_plan ? plan_pruning(catalog, policy, begin_stage(watcher, "reading", estimate))
                 : PrunePlan{};
  const auto progress =
      begin_stage(watcher, "pruning", [&] { return needs_plan ? plan.entry_count : estimate(); });
  Pruning result = catalog.remove(
      [&](const StoredEntry& entry) {
        progress(1);
        return needs_plan ? plan.dooms(entry) : policy.dooms_by_itself(entry);
      },
      dry_run);
  if (policy.stale && !records_drivers(catalog)) {
    result.notes.emplace_back(
        "The driver's cache does not record which driver made an entry, so none counts as stale.");
  }
  try {
    if (!dry_run && !policy.everything && result.removed > 0) {
      catalog.count_evictions(result.removed);
    }
  } catch (const std::runtime_error& error) {
    result.errors.emplace_back(error.what());
  }
  // Both walks meet a folder that cannot be read.
  result.errors.insert(result.errors.end(), plan.errors.begin(), plan.errors.end());
  drop_repeats(result.errors);
  return result;
}

} // namespace syclcache::admin
