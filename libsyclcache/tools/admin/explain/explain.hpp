#pragma once

#include "admin/explain/nearest.hpp"

// These functions say why builds have missed. They go by the store's record of recent misses and
// removals, and by the entries that resemble each miss.
namespace syclcache::admin {

/// MissCause says why a lookup found no entry to use.
enum class MissCause {
  /// The nearest entry was made for something else.
  Differs,
  NeverBuilt,
  Evicted,
  /// The entry was removed by `prune` or `clear`, or in a way that has left no trace.
  Removed,
  Damaged,
  /// The driver refused the entry's binary.
  Refused,
  Unreadable,
  /// These two mean that the same request has missed before, and has left no entry.
  FailedBefore,
  NotStoredBefore,
  /// Another process was building it, and this one did not wait until the end.
  Concurrent,
  /// The entry is older than the miss, but was not in any of the program's stores.
  OutOfReach,
  RebuildMode,
  Uncacheable,
  Unknown,
};

/// Explanation says why one build has missed.
struct Explanation {
  Miss miss;
  MissCause cause = MissCause::Unknown;
  /// These are shown to the user. There is one reason, or one for each difference.
  std::vector<std::string> reasons;
  /// The nearest entry is present only if the cause is Differs or OutOfReach.
  std::optional<NearestEntry> nearest;
};

/// Explanations is the result of explaining several misses.
struct Explanations {
  /// The newest miss comes first.
  std::vector<Explanation> misses;
  /// This is the number of misses in the record, explained or not.
  std::uint64_t recorded = 0;
  /// Each message names a store, or a folder of one, that could not be read.
  std::vector<std::string> errors;
};

/// Explains the latest misses that are recorded in the first root, by the entries of all roots.
/// Writes nothing. Throws UnusableRoot.
Explanations explain_misses(std::span<const std::string> roots, std::uint64_t limit);

/// Does the same for misses that a program has reported, which need not be in the record. `misses`
/// has the oldest first. An unusable root only adds to the errors.
Explanations explain_reported(std::span<const std::string> roots, std::vector<Miss> misses);

/// Explains all recorded misses, but only by the entries that those have made, and with no changed
/// lines. So its time does not grow with the cache. Throws UnusableRoot.
Explanations explain_record(const std::string& root);

} // namespace syclcache::admin
