#pragma once

#include "doctor/findings.hpp"
#include "store/history.hpp"

namespace syclcache::doctor {

/// Whether the build ran and succeeded, and the cache has nothing of it.
bool left_no_entry(const Miss& miss);

/// Returns a finding for such a build: `subject`, then the reason, with the remedy for that reason.
Finding finding_of_unstored(std::string_view check, Severity severity, std::string_view subject,
                            const Miss& miss);

inline constexpr std::string_view raise_the_limit = "Raise the limit with 'syclcache limit SIZE'.";

} // namespace syclcache::doctor
