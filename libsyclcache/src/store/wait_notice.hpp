#pragma once

#include "os/clock.hpp"

namespace syclcache {

/// A program that stands still for longer than this seems to hang.
inline constexpr os::Duration long_wait = std::chrono::seconds(3);

/// Says that this process is waiting for another's build, if standard error is a terminal that
/// takes the line at once. A process says so only once.
void tell_of_wait() noexcept;

/// Calls tell_of_wait() if the wait is a long one.
void tell_of_long_wait(os::Duration waited) noexcept;

} // namespace syclcache
