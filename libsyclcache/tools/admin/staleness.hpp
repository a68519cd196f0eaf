#pragma once

#include "admin/findings.hpp"

#include <chrono>
#include <cstdint>
#include <map>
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
  struct Maker {
    /// The API and the kind of device, or the target. Only makers of one place replace each other.
    std::string place;
    std::string version;
    /// The build id of the driver's library.
    std::string build;
    /// The build ids of the compilers that the process had loaded, sorted.
    std::vector<std::string> compilers;

    bool is_same_driver(const Maker& other) const;
    auto operator<=>(const Maker&) const = default;
  };

  struct MadeEntry {
    Digest key;
    const Maker* maker = nullptr;
    /// Half the digest of the key without its driver, which equal builds for one place share.
    std::uint64_t build = 0;
    bool has_record = false;
  };

  /// The latest dates of a maker's entries.
  struct Dates {
    os::Time of_any = os::Time::min();
    os::Time of_used = os::Time::min();
  };

  bool is_stale(const Maker& maker, const StaleRule& rule, os::Time now) const;

  std::map<Maker, Dates> last_uses_;
  std::vector<MadeEntry> entries_;
};

} // namespace syclcache::admin
