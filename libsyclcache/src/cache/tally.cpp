#include "cache/tally.hpp"

#include <algorithm>

namespace syclcache {

void Tally::add(Counter counter, std::uint64_t amount) {
  values_[static_cast<int>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

void Tally::add(Counter counter, os::Duration time) {
  add(counter, static_cast<std::uint64_t>(std::max(time, os::Duration::zero()).count()));
}

Counters Tally::take() {
  Counters taken;
  for (std::size_t index = 0; index < values_.size(); ++index) {
    taken[static_cast<Counter>(index)] = values_[index].exchange(0, std::memory_order_relaxed);
  }
  return taken;
}

} // namespace syclcache
