#pragma once

#include "store/tree.hpp"

#include <array>
#include <cstdint>
#include <string_view>

// This header reads and updates a store's statistics.
namespace syclcache {

/// Names one statistic. The numbers are positions in the file, so add at the end and never reorder.
enum class Counter {
  /// Counts requests that an entry answered, including after a wait for someone else's build.
  Hits,
  /// Counts requests that could have been cached and that no entry answered.
  Misses,
  /// Counts every real compile or link that passed through us, whether or not it succeeded.
  Builds,
  Stores,
  /// Counts entries that were found damaged.
  Corrupt,
  /// Counts entries that the driver refused.
  Rejected,
  Uncacheable,
  Evictions,
  /// Counts results that were not stored because each alone is larger than the size limit.
  TooLarge,
  /// Counts failed reads and writes of a store.
  Errors,
  /// Sums the nanoseconds spent in the builds that `Builds` counts.
  BuildTime,
  /// Sums the nanoseconds saved by hits that another cache might have answered too. Release 0.1.0
  /// counted every hit here.
  TimeMaybeSaved,
  /// Sums the nanoseconds saved by all other hits: the time of their builds, less that of the hits.
  TimeSaved,
  /// Counts the entries that workers have built ahead of programs. `Builds` leaves those out.
  BuiltAhead,
  /// Counts those of them that a program has then used.
  UsedAhead,
};

/// Holds a store's running totals. The file has 32 integers of 64 bits, and their digest. If the
/// digest is wrong, counting starts again from zero.
class Counters {
public:
  static constexpr std::size_t capacity = 32;

  std::uint64_t& operator[](Counter counter) { return values_[static_cast<int>(counter)]; }
  std::uint64_t operator[](Counter counter) const { return values_[static_cast<int>(counter)]; }
  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;

private:
  std::array<std::uint64_t, capacity> values_{};
};

/// Returns the totals, which are zero if the file is missing or damaged. It writes nothing.
Counters read_counters(const Tree& tree);
void add_to_counters(const Tree& tree, const Counters& increments);
void add_to_counter(const Tree& tree, Counter counter, std::uint64_t increment);
void zero_counters(const Tree& tree);

/// Returns whether the file holds something that no writer would have left there.
bool counters_are_damaged(const os::File& file);

} // namespace syclcache
