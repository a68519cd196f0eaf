#include "admin/prune.hpp"

#include "config/units.hpp"
#include "intel/targets.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/store.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <stdexcept>
#include <unordered_set>

namespace syclcache::admin {
namespace {

std::string device_kind_of(const DescribedEntry& entry) {
  // Drivers differ in what they call a device, and in the features that they offer on it.
  const std::string_view id = entry.field(key_field::device_id);
  return concat(entry.field(key_field::api), ' ', id.empty() ? entry.device_or_target() : id);
}

std::uint64_t build_of(const EntrySummary& entry, const std::string& device_kind) {
  std::string encoded = device_kind;
  for (const auto& [name, value] : entry.key_fields) {
    if (!name.starts_with(key_field::device_prefix) && !name.starts_with(key_field::driver) &&
        !name.starts_with(key_field::compiler) && name != key_field::revision) {
      append_field(encoded, name, value);
    }
  }
  return Digest::of(encoded).half();
}

/// OpenCL, Level Zero and ocloc spell the version of one GPU driver in three ways.
std::string release_of(const std::string& version) {
  const std::string number = driver_build_number(version);
  return number.empty() ? version : number;
}

struct PrunePlan {
  /// These are the entries to remove, sorted by key.
  std::vector<StoredEntry> victims;
  std::uint64_t entry_count = 0;
  std::vector<std::string> errors;

  /// Returns whether the entry is to be removed. One that was used or replaced after the plan was
  /// made is no longer the one that was meant.
  bool selects(const StoredEntry& entry) const {
    const auto found = std::ranges::lower_bound(victims, entry.key, {}, &StoredEntry::key);
    return found != victims.end() && found->key == entry.key && found->last_used == entry.last_used;
  }
};

bool records_drivers(const Catalog& catalog) {
  return catalog.layout() != Layout::Driver;
}

bool is_in_scope(const StoredEntry& entry, const PrunePolicy& policy) {
  return !policy.among || std::ranges::binary_search(*policy.among, entry.key);
}

/// Returns whether the entry is removed whatever else the cache holds.
bool goes_by_itself(const StoredEntry& entry, const PrunePolicy& policy) {
  return policy.everything || (entry.last_used < policy.used_before && is_in_scope(entry, policy));
}

/// Puts those entries at the front that do not fit beside the ones that were used later, and
/// returns their number. The layout decides how sizes count: see Pruning.
std::size_t choose_by_size(std::span<StoredEntry> entries, const PrunePolicy& policy,
                           const Catalog& catalog, std::vector<std::string>& errors) {
  const bool is_ours = catalog.layout() == Layout::Syclcache;
  // One that could not stay even alone must not take the older ones with it.
  const auto others = std::ranges::partition(entries, [&](const StoredEntry& entry) {
    return is_ours ? !fits_alone(entry.size, policy.max_size) : entry.size > policy.max_size;
  });
  if (others.size() * 2 < entries.size()) {
    errors.push_back(concat("a limit of ", format_size(policy.max_size),
                            " is smaller than most single entries in ", catalog.root(),
                            ", so it was not applied. Check its unit, as in 8G, or empty the cache "
                            "with 'syclcache clear'."));
    return 0;
  }
  std::ranges::sort(others, {}, [&policy](const StoredEntry& entry) {
    return std::pair(eviction_order(entry.last_used, policy.now), entry.key);
  });
  std::size_t count = entries.size();
  DiskTally tally;
  for (std::uint64_t size = 0; count > entries.size() - others.size(); --count) {
    const StoredEntry& entry = entries[count - 1];
    tally.add(entry.key, entry.size);
    size = is_ours ? tally.total() : size + entry.size;
    if (size > policy.max_size) {
      break;
    }
  }
  return count;
}

PrunePlan plan_pruning(Catalog& catalog, const PrunePolicy& policy,
                       const Catalog::ProgressSink& progress) {
  const bool reads_drivers = policy.stale && records_drivers(catalog);
  DriverUse drivers;
  std::mutex mutex;
  PrunePlan plan;
  // All entries start here, since a second list could be as long as this one.
  std::vector<StoredEntry>& entries = plan.victims;
  plan.errors = catalog.scan([&](std::span<const StoredEntry> batch) {
    for (const StoredEntry& entry : reads_drivers ? batch : std::span<const StoredEntry>()) {
      if (const auto described = catalog.describe(entry)) {
        const std::lock_guard lock(mutex);
        drivers.add(*described);
      }
    }
    {
      const std::lock_guard lock(mutex);
      entries.insert(entries.end(), batch.begin(), batch.end());
    }
    progress(batch.size());
  });
  plan.entry_count = entries.size();

  // What could not be read may be the entries that show a driver to be in use.
  const std::vector<Digest> stale = policy.stale && plan.errors.empty()
                                        ? drivers.stale_keys(*policy.stale, policy.now)
                                        : std::vector<Digest>();
  std::erase_if(entries, [&](const StoredEntry& entry) { return !is_in_scope(entry, policy); });
  const auto rest = std::ranges::partition(entries, [&](const StoredEntry& entry) {
    return goes_by_itself(entry, policy) || std::ranges::binary_search(stale, entry.key);
  });
  const std::size_t surplus =
      policy.max_size != 0 ? choose_by_size(rest, policy, catalog, plan.errors) : 0;
  entries.resize(entries.size() - rest.size() + surplus);
  std::ranges::sort(entries, {}, &StoredEntry::key);
  return plan;
}

/// Entries are dated by the clock of their file system. If ours is ahead of that, they would all
/// look older than they are. Returns a note if it is.
std::optional<std::string> go_by_clock_of(Catalog& catalog, PrunePolicy& policy) {
  const bool has_age = policy.used_before != os::Time::min() && policy.used_before <= policy.now;
  const auto time = has_age || policy.stale ? catalog.read_clock() : std::nullopt;
  if (!time || policy.now - *time < std::chrono::minutes(1)) {
    return std::nullopt;
  }
  const os::Duration lead = policy.now - *time;
  policy.now = *time;
  policy.used_before -= has_age ? lead : os::Duration::zero();
  return concat("This host's clock is ", format_duration(lead),
                " ahead of the cache's file system, by whose clock the ages were judged.");
}

} // namespace

bool DriverUse::DriverInstance::is_same_driver(const DriverInstance& other) const {
  // A process that loads a second driver lists that one's compiler too.
  const bool has_same_compiler = std::ranges::includes(compilers, other.compilers) ||
                                 std::ranges::includes(other.compilers, compilers);
  return has_same_compiler &&
         (device_kind == other.device_kind ? version == other.version && build == other.build
                                           : release_of(version) == release_of(other.version));
}

void DriverUse::add(const DescribedEntry& entry) {
  const std::string_view version = entry.field(key_field::driver);
  if (!entry.summary || version.empty() || version == any_driver) {
    return;
  }
  DriverInstance instance{.device_kind = device_kind_of(entry),
                          .version = std::string(version),
                          .build = std::string(entry.field(key_field::driver_library)),
                          .compilers =
                              split(concat(entry.field(key_field::compiler), compiler_separator,
                                           entry.summary->details.compiler),
                                    compiler_separator)};
  std::ranges::sort(instance.compilers);
  auto& [known, dates] = *last_uses_.try_emplace(std::move(instance)).first;
  dates.of_any = std::max(dates.of_any, entry.file.last_used);
  if (!is_dated_as_unused(entry.file.last_used)) {
    dates.of_used = std::max(dates.of_used, entry.file.last_used);
  }
  entries_.push_back({entry.file.key, &known, build_of(*entry.summary, known.device_kind),
                      entry.summary->inputs_size != 0});
}

bool DriverUse::is_stale(const DriverInstance& instance, const StaleRule& rule,
                         os::Time now) const {
  os::Time own_use = os::Time::min();
  os::Time others_use = os::Time::min();
  for (const auto& [other, dates] : last_uses_) {
    if (instance.is_same_driver(other)) {
      own_use = std::max(own_use, dates.of_any);
    } else if (other.device_kind == instance.device_kind) {
      others_use =
          std::max(others_use, std::min(rule.counts_unused ? dates.of_any : dates.of_used, now));
    }
  }
  // Days on which nobody has used the device at all say nothing about its drivers.
  return others_use > own_use && others_use - rule.after >= own_use;
}

std::vector<Digest> DriverUse::stale_keys(const StaleRule& rule, os::Time now) const {
  std::set<const DriverInstance*> stale;
  for (const auto& [instance, dates] : last_uses_) {
    if (is_stale(instance, rule, now)) {
      stale.insert(&instance);
    }
  }
  std::unordered_set<std::uint64_t> replaced;
  for (const DriverEntry& entry : entries_) {
    if (rule.only_replaced && entry.has_record && !stale.contains(entry.instance)) {
      replaced.insert(entry.build);
    }
  }
  std::vector<Digest> keys;
  for (const DriverEntry& entry : entries_) {
    if (stale.contains(entry.instance) && (!rule.only_replaced || replaced.contains(entry.build))) {
      keys.push_back(entry.key);
    }
  }
  std::ranges::sort(keys);
  return keys;
}

Pruning prune_cache(Catalog& catalog, PrunePolicy policy, bool dry_run,
                    const StageWatcher& watcher) {
  const auto clock_note = dry_run ? std::nullopt : go_by_clock_of(catalog, policy);
  const auto estimate = [&catalog] { return catalog.estimate_count(); };
  const bool needs_plan = !policy.everything && (policy.stale || policy.max_size != 0);
  const PrunePlan plan =
      needs_plan ? plan_pruning(catalog, policy, begin_stage(watcher, "reading", estimate))
                 : PrunePlan{};
  const auto progress =
      begin_stage(watcher, "pruning", [&] { return needs_plan ? plan.entry_count : estimate(); });
  Pruning result = catalog.remove(
      [&](const StoredEntry& entry) {
        progress(1);
        return needs_plan ? plan.selects(entry) : goes_by_itself(entry, policy);
      },
      dry_run);
  if (clock_note) {
    result.notes.push_back(*clock_note);
  }
  if (policy.stale && !records_drivers(catalog)) {
    result.notes.emplace_back(
        "The driver's cache does not record which driver made an entry, so none counts as stale.");
  }
  try {
    if (!dry_run && policy.everything) {
      catalog.forget_builds();
    } else if (!dry_run && result.removed > 0) {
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
