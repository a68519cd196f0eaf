#pragma once

#include "cli/verb.hpp"

// What `push` and `pull` have in common.
namespace syclcache::cli {

inline constexpr Option transfer_jobs_option{"--jobs", "N", "Entries at once; by default 8", "-j"};
inline constexpr Option silence_option{"--timeout", "TIME",
                                       "Drop a request after this much silence; by default 20s"};
inline constexpr Option retries_option{"--retries", "N",
                                       "Repeat a failed request this often; by default 4"};
inline constexpr Option time_limit_option{"--time-limit", "TIME",
                                          "Stop after this long, and keep what is done"};

} // namespace syclcache::cli
