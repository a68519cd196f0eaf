#pragma once

#include "store/counters.hpp"

#include <array>
#include <atomic>

namespace syclcache {

/// Counts in memory, so that a hit writes nothing. It may be shared between threads.
class Tally {
public:
  void add(Counter counter, std::uint64_t amount = 1);
  /// Negative times count as none.
  void add(Counter counter, os::Duration time);

  /// What was counted since the last call.
  Counters take();

private:
  std::array<std::atomic<std::uint64_t>, Counters::capacity> values_{};
};

} // namespace syclcache
