#pragma once

#include "os/clock.hpp"

// An entry's modification time is its last use. It comes from the clock of a file server or of
// another host, which may be ahead of ours. So a date in the future counts as recent, and no date
// is ever moved back.
namespace syclcache {

/// Returns the date's place in the order of eviction. A date that is over a year ahead is from a
/// clock that was wrong, or is wrong now. Such entries go first, the oldest of them before the
/// others, or they could keep the cache full for years.
inline os::Time eviction_order(os::Time dated, os::Time now) {
  return dated > now + std::chrono::years(1) ? os::Time::min() + dated.time_since_epoch() : dated;
}

/// Returns the date for an entry that was made ahead of time or elsewhere, and that no program has
/// used here yet. It lies one nanosecond after a whole millisecond, until a hit dates it again.
inline os::Time dated_as_unused(os::Time dated) {
  return std::chrono::floor<std::chrono::milliseconds>(dated) + os::Duration(1);
}

inline bool is_dated_as_unused(os::Time dated) {
  return dated == dated_as_unused(dated);
}

} // namespace syclcache
