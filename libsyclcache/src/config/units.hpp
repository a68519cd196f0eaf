#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

// These functions parse and print sizes and durations.
namespace syclcache {

/// Reports that a value from the user is invalid. The message says what would be valid.
class InvalidValue : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Parses a size such as "4096", "500M" or "1.5 GiB". As in du, K and KiB are 1024 bytes and kB is
/// 1000. Throws InvalidValue.
std::uint64_t parse_size(std::string_view text);

/// Parses a duration such as "90s", "30m", "1.5h" or "7 days". Only 0 needs no unit. Throws
/// InvalidValue.
os::Duration parse_duration(std::string_view text);

/// Returns a rounded size, such as "512 B", "12.3 KiB" or "8 GiB".
std::string format_size(std::uint64_t bytes);

/// Returns a rounded duration, such as "85 ms", "4.5 s", "30 min" or "3 d".
std::string format_duration(os::Duration duration);

/// Rounds a number that is not negative to the nearest integer. llround() would make each
/// `syclcache run` load libm.
long long rounded(double value);

} // namespace syclcache
