#pragma once

#include "store/history.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache::doctor {

enum class Severity {
  Ok,
  /// Worth knowing, and may well be meant.
  Note,
  Problem,
};

struct Finding {
  /// What was looked at. It is for programs too, and so is never renamed. It points to a constant.
  std::string_view check;
  Severity severity = Severity::Ok;
  /// A clause with no full stop.
  std::string text;
  /// Sentences. Every problem has one.
  std::string remedy;
};

using Findings = std::vector<Finding>;

/// Returns "1 build" or "2 builds". `plural` is for a noun that does not just take an s.
std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural = {});

/// From one of our messages, which end with their remedy. `remedy` is for one that does not.
Finding finding_from_message(std::string_view check, Severity severity, std::string_view message,
                             std::string_view remedy);

/// Whether the build ran and succeeded, and the cache has nothing of it.
bool left_no_entry(const Miss& miss);

/// Returns a finding for such a build: `subject`, then the reason, with the remedy for that reason.
Finding finding_of_unstored(std::string_view check, Severity severity, std::string_view subject,
                            const Miss& miss);

inline constexpr std::string_view raise_the_limit = "Raise the limit with 'syclcache limit SIZE'.";

} // namespace syclcache::doctor
