#pragma once

#include "admin/explain/nearest.hpp"

namespace syclcache::admin {

enum class MissCause {
  /// The nearest entry was made for something else.
  Differs,
  NeverBuilt,
  Evicted,
  /// By `prune` or `clear`, or in a way that has left no trace.
  Removed,
  Damaged,
  Refused,
  Unreadable,
  /// The same request has missed before, and has left no entry.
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

struct Explanation {
  Miss miss;
  MissCause cause = MissCause::Unknown;
  /// For people: one, or one for each difference.
  std::vector<std::string> reasons;
  /// Only if the cause is Differs or OutOfReach.
  std::optional<NearestEntry> nearest;
};

struct Explanations {
  /// The newest first.
  std::vector<Explanation> misses;
  /// How many the record holds.
  std::uint64_t recorded = 0;
  /// The stores and shards that could not be read.
  std::vector<std::string> errors;
};

/// Explains the latest misses that are recorded in the first root, by the entries of all. Writes
/// nothing. Throws UnusableRoot.
Explanations explain_misses(std::span<const std::string> roots, std::uint64_t limit);

/// Does the same for misses that a program has reported, which need not be in the record. They come
/// with the oldest first. An unusable root only adds to the errors.
Explanations explain_reported(std::span<const std::string> roots, std::vector<Miss> misses);

/// Explains all recorded misses, but only by the entries that those have made, and with no changed
/// lines. So its time does not grow with the cache. Throws UnusableRoot.
Explanations explain_record(const std::string& root);

} // namespace syclcache::admin
