#pragma once

#include "os/clock.hpp"

namespace syclcache {

/// More than a host's clock is off by if it was set in the wrong time zone.
inline constexpr os::Duration clock_tolerance = std::chrono::hours(26);

/// An entry that is dated far ahead would outlive all others. It counts as never used, until a hit
/// dates it again.
inline os::Time credible_use_time(os::Time dated) {
  return dated > os::now() + clock_tolerance ? os::Time() : dated;
}

} // namespace syclcache
