#pragma once

#include "admin/findings.hpp"

#include <map>
#include <string>
#include <vector>

// What to remove. Nothing here touches a file.
namespace syclcache::admin {

/// An entry goes if any rule says so.
struct PrunePolicy {
  bool everything = false;
  bool stale = false;
  os::Time used_before = os::Time::min();
  /// For what the other rules leave. 0 is no limit.
  std::uint64_t max_size = 0;

  /// Whether an entry goes whatever else the cache holds.
  bool dooms_by_itself(const StoredEntry& entry) const {
    return everything || entry.last_used < used_before;
  }
  /// Whether all entries must be seen before any can be removed.
  bool compares_entries() const { return !everything && (stale || max_size != 0); }
};

/// The driver that made an entry.
struct Maker {
  /// The API and the kind of device, or the target. Only makers of one place replace each other.
  std::string place;
  std::string version;
  /// The build id of the driver's library.
  std::string build;
  /// The build ids of the compilers that the process had loaded, sorted.
  std::vector<std::string> compilers;

  auto operator<=>(const Maker&) const = default;
};

/// Nothing for an entry that is for any driver.
std::optional<Maker> maker_of(const EntrySummary& entry);

/// Runs of digits compare as numbers, so 9.2 is older than 10.1.
bool is_older_version(std::string_view version, std::string_view than);

/// The makers in a cache, each with the time at which it last made an entry.
using Makers = std::map<Maker, os::Time>;

bool is_replaced(const Maker& maker, const Makers& makers);

struct PruneCandidate {
  StoredEntry entry;
  /// One of the Makers, or null.
  const Maker* maker = nullptr;

  const Digest& key() const { return entry.key; }
};

/// Sorted by key. The layout decides how sizes count: see Pruning.
std::vector<PruneCandidate> choose_victims(std::vector<PruneCandidate> candidates,
                                           const Makers& makers, const PrunePolicy& policy,
                                           Layout layout);

} // namespace syclcache::admin
