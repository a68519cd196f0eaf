#pragma once

#include "store/tree.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace syclcache {

/// The numbers are positions in the file: add at the end, and never reorder.
enum class Counter {
  /// Requests that an entry answered, also after a wait for someone else's build.
  Hits,
  /// Requests that could have been cached and that no entry answered.
  Misses,
  /// Every real compile or link that passed through us, whether it succeeded or not.
  Builds,
  Stores,
  /// Entries that were found damaged.
  Corrupt,
  /// Entries that the driver refused.
  Rejected,
  Uncacheable,
  Evictions,
  /// Results that were not stored because one alone is larger than the size limit.
  TooLarge,
  /// Reads and writes of a store that failed.
  Errors,
  /// Nanoseconds in those builds.
  BuildTime,
  /// Nanoseconds that hits have saved unless another cache would have answered them. Release 0.1.0
  /// counted every hit here.
  TimeMaybeSaved,
  /// Nanoseconds that the other hits' builds would have taken, less the time of the hits.
  TimeSaved,
};

/// A store's running totals. The file is 32 integers of 64 bits and their digest; if that is wrong,
/// counting starts again from zero.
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

/// Writes nothing.
Counters read_counters(const Tree& tree);
void add_to_counters(const Tree& tree, const Counters& increments);
void add_to_counter(const Tree& tree, Counter counter, std::uint64_t increment);
void zero_counters(const Tree& tree);

/// Whether the file holds anything else than a writer leaves there.
bool counters_hold_junk(const os::File& file);

} // namespace syclcache
