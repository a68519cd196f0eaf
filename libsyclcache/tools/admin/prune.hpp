#pragma once

#include "admin/catalog.hpp"
#include "admin/findings.hpp"

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace syclcache::admin {

/// Says which entries belong to a driver that is no longer in use. Version numbers play no part,
/// since drivers are rolled back, and hosts with different ones share caches.
struct StaleRule {
  /// For how long after a driver's last use another must have been used on the same device.
  os::Duration after = std::chrono::days(30);
  /// Spares an entry unless a driver that is in use has an entry of the same build, with a record.
  bool only_replaced = false;
  /// Whether precompiling or importing for a driver counts as its use. In a store that programs
  /// only read, nothing else leaves a trace, and so nothing shows which drivers they use.
  bool counts_unused = false;
};

/// Finds the stale entries of one cache, once it has been shown them all.
class DriverUse {
public:
  /// An entry that names no driver, or is for any driver, is never stale.
  void add(const DescribedEntry& entry);

  /// Returns their keys in order. No date after `now` counts against a driver.
  std::vector<Digest> stale_keys(const StaleRule& rule, os::Time now) const;

private:
  /// A driver on one kind of device.
  struct DriverInstance {
    /// The API and the kind of device, or the target. Only makers of one device_kind replace each
    /// other.
    std::string device_kind;
    std::string version;
    /// The build id of the driver's library.
    std::string build;
    /// The build ids of the compilers that the process had loaded, sorted.
    std::vector<std::string> compilers;

    bool is_same_driver(const DriverInstance& other) const;
    auto operator<=>(const DriverInstance&) const = default;
  };

  struct DriverEntry {
    Digest key;
    const DriverInstance* instance = nullptr;
    /// Half the digest of the key without its driver, which equal builds for one device_kind share.
    std::uint64_t build = 0;
    bool has_record = false;
  };

  /// The latest dates of a instance's entries.
  struct Dates {
    os::Time of_any = os::Time::min();
    os::Time of_used = os::Time::min();
  };

  bool is_stale(const DriverInstance& instance, const StaleRule& rule, os::Time now) const;

  std::map<DriverInstance, Dates> last_uses_;
  std::vector<DriverEntry> entries_;
};

/// What to remove. An entry goes if any rule says so.
struct PrunePolicy {
  /// For `clear`: every entry goes, and so does what else tells of past builds.
  bool everything = false;
  std::optional<StaleRule> stale;
  os::Time used_before = os::Time::min();
  /// For what the other rules leave. 0 is no limit.
  std::uint64_t max_size = 0;
  /// If set, the rules see only the entries with these keys, which are sorted.
  std::optional<std::vector<Digest>> among;
  /// The time by this host's clock, from which `used_before` was worked out.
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
