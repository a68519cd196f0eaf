#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace syclcache::cli {

/// "1 hit", "2 hits". `plural` is for a noun that does not just take an s.
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural = {});

/// "1 entry", "2 entries".
std::string entry_count(std::uint64_t count);

/// ", 2 damaged", or nothing for a count of 0.
std::string unless_zero(std::uint64_t count, std::string_view what, char separator = ',');

/// For a table's cell: "-" if the text is empty.
std::string or_dash(std::string_view text);

/// Returns the warning that --no-inputs gives before anything is written or sent.
std::string withheld_entries(std::uint64_t entries);

/// "3 h ago".
std::string format_age(os::Time time);

/// In the local time zone: "2026-03-01 14:05:09 +0100".
std::string format_time(os::Time time);

} // namespace syclcache::cli
