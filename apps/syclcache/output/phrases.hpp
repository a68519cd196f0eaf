#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// These functions put counts and times into words, and quote text for other programs.
namespace syclcache::cli {

/// Returns "1 hit" or "2 hits". `plural` is for a noun that does not just take an s.
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural = {});

/// Returns "1 entry" or "2 entries".
std::string entry_count(std::uint64_t count);

/// Returns a clause such as ", 2 damaged", or an empty string for a count of 0.
std::string unless_zero(std::uint64_t count, std::string_view what, char separator = ',');

/// Returns the text for a table's cell, or "-" if it is empty.
std::string or_dash(std::string_view text);

/// Returns the warning that --no-inputs gives before anything is written or sent.
std::string withheld_entries(std::uint64_t entries);

/// Names a group of kernels by one of them, which is mangled, as in "Add<int> and 2 more". The
/// result is printable and short. It is empty if `kernel` is.
std::string kernel_and_others(const std::string& kernel, std::size_t count);

/// Returns a phrase such as "3 h ago".
std::string format_age(os::Time time);

/// Returns the time in the local zone, as in "2026-03-01 14:05:09 +0100".
std::string format_time(os::Time time);

/// Puts a backslash before each of the `special` characters.
inline std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) {
      result += '\\';
    }
    result += letter;
  }
  return result;
}

/// Quotes the text as one word of a POSIX shell, or of zsh.
inline std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + '\'';
}

} // namespace syclcache::cli
