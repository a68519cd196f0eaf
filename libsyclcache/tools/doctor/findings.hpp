#pragma once

#include "store/history.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// This header declares the findings that `doctor` reports, and the helpers that word them.
namespace syclcache::doctor {

/// Severity says whether a finding calls for action.
enum class Severity {
  Ok,
  /// A note is worth knowing, but what it describes may well be intended.
  Note,
  Problem,
};

/// Finding is one line of the report.
struct Finding {
  /// This names what was checked. Scripts read it, so it is never renamed. It points to a constant.
  std::string_view check;
  Severity severity = Severity::Ok;
  /// The text is a clause with no full stop.
  std::string text;
  /// The remedy is in whole sentences. Every problem has one.
  std::string remedy;
};

using Findings = std::vector<Finding>;

/// Returns "1 build" or "2 builds". `plural` is for a noun that does not just take an s.
std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural = {});

/// Splits one of our error messages, whose last sentence is its remedy, into a finding. `remedy` is
/// used if the message has none.
Finding finding_from_message(std::string_view check, Severity severity, std::string_view message,
                             std::string_view remedy);

/// Returns whether the build ran and succeeded, but the cache has nothing of it.
bool left_no_entry(const Miss& miss);

/// Returns a finding for a build that left no entry. Its text is `subject` followed by the reason,
/// and its remedy is the one for that reason.
Finding finding_of_unstored(std::string_view check, Severity severity, std::string_view subject,
                            const Miss& miss);

inline constexpr std::string_view raise_the_limit = "Raise the limit with 'syclcache limit SIZE'.";

} // namespace syclcache::doctor
