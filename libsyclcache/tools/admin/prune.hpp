#pragma once

#include "admin/catalog.hpp"

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// This header declares the rules by which `prune` and `clear` choose the entries to remove.
namespace syclcache::admin {

/// StaleRule says when entries are stale, which means that their driver is no longer in use.
/// Version numbers play no part, since drivers are rolled back, and hosts with different drivers
/// share caches.
struct StaleRule {
  /// A driver is stale if another was used on the same device at least this long after its own last
  /// use.
  os::Duration after = std::chrono::days(30);
  /// If this is set, a stale entry stays unless a driver that is in use has an entry of the same
  /// build, with recorded inputs.
  bool only_replaced = false;
  /// If this is set, precompiling or importing for a driver counts as a use of it. A store that
  /// programs only read has no other trace of which drivers they use.
  bool counts_unused = false;
};

/// DriverUse finds the stale entries of one cache, after all its entries have been added.
class DriverUse {
public:
  /// Notes the entry's driver and last use. An entry that names no driver, or is for any driver, is
  /// never stale.
  void add(const DescribedEntry& entry);

  /// Returns the sorted keys of the stale entries. No date after `now` counts against a driver.
  std::vector<Digest> stale_keys(const StaleRule& rule, os::Time now) const;

private:
  /// DriverInstance is one driver on one kind of device.
  struct DriverInstance {
    /// This is the API with the kind of device or the target. Only drivers for which it is equal
    /// replace each other.
    std::string device_kind;
    std::string version;
    /// This is the build id of the driver's library.
    std::string build;
    /// These are the sorted build ids of the compilers that the process had loaded.
    std::vector<std::string> compilers;

    bool is_same_driver(const DriverInstance& other) const;
    auto operator<=>(const DriverInstance&) const = default;
  };

  /// DriverEntry holds what is needed to judge one entry.
  struct DriverEntry {
    Digest key;
    const DriverInstance* instance = nullptr;
    /// This is half the digest of the key without its driver, so it is equal for the same build on
    /// the same kind of device.
    std::uint64_t build = 0;
    bool has_record = false;
  };

  /// Dates holds the latest date among all of a driver's entries, and among those that a program
  /// has used.
  struct Dates {
    os::Time of_any = os::Time::min();
    os::Time of_used = os::Time::min();
  };

  bool is_stale(const DriverInstance& instance, const StaleRule& rule, os::Time now) const;

  std::map<DriverInstance, Dates> last_uses_;
  std::vector<DriverEntry> entries_;
};

/// PrunePolicy says what to remove. An entry is removed if any one rule selects it.
struct PrunePolicy {
  /// `clear` sets this to remove every entry, and all other traces of past builds.
  bool everything = false;
  std::optional<StaleRule> stale;
  os::Time used_before = os::Time::min();
  /// This limit applies to the entries that the other rules leave. 0 means no limit.
  std::uint64_t max_size = 0;
  /// If this is set, the rules apply only to the entries with these keys, which must be sorted.
  std::optional<std::vector<Digest>> among;
  /// This is the time by this host's clock from which `used_before` was worked out.
  os::Time now = os::now();
};

/// Removes what the policy says, and litter, and leaves the cache's bookkeeping right. Unless the
/// policy is to remove everything, removals count as evictions. A dry run writes nothing.
///
/// A `max_size` that is too small for most single entries is taken for a mistake: it is reported,
/// and not applied.
Pruning prune_cache(Catalog& catalog, PrunePolicy policy, bool dry_run,
                    const StageWatcher& watcher = {});

} // namespace syclcache::admin
