#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace syclcache {

/// Text from a user that is not acceptable. The message says what would be.
class InvalidValue : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// "4096", "500M", "1.5 GiB". As in du, K and KiB are 1024 bytes and kB is 1000.
std::uint64_t parse_size(std::string_view text);

/// "90s", "30m", "1.5h", "7 days". Only 0 needs no unit.
os::Duration parse_duration(std::string_view text);

/// Rounded for people: "512 B", "12.3 KiB", "8 GiB".
std::string format_size(std::uint64_t bytes);

/// Rounded for people: "85 ms", "4.5 s", "30 min", "3 d".
std::string format_duration(os::Duration duration);

/// The nearest whole number to one that is not negative. llround() would make each `syclcache run`
/// load libm.
long long rounded(double value);

} // namespace syclcache
