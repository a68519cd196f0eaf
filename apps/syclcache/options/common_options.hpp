#pragma once

#include "admin/listing.hpp"
#include "cli/verb.hpp"
#include "key/key.hpp"

#include <span>

// These are the options that several verbs share, and parsers of values for Invocation::parsed().
// Each parser throws InvalidValue.
namespace syclcache::cli {

std::uint64_t parse_count(std::string_view text);

/// Returns the index of the text among the names.
std::size_t parse_choice(std::string_view text, std::span<const std::string> names);

/// Parses an API's name. Like a target's name, it may be in either case and have '-' for '_'.
Api parse_api(std::string_view text);

/// Returns the filters, --sort, --reverse and --limit, followed by a verb's own options.
std::vector<Option> with_query_options(std::initializer_list<Option> others);

/// Returns the choice of entries that those options make. Throws InvalidValue.
admin::Query query_of(const Invocation& invocation);

/// Warns of a --target in the form that `pull` takes. As a filter for `push` or `export`, it would
/// match no entry.
void warn_of_target_list(const Invocation& invocation);

// `push` and `pull` share these options.
inline constexpr Option transfer_jobs_option{"--jobs", "N", "Entries at once; by default 8", "-j"};
inline constexpr Option silence_option{"--timeout", "TIME",
                                       "Drop a request after this much silence; by default 20s"};
inline constexpr Option retries_option{"--retries", "N",
                                       "Repeat a failed request this often; by default 4"};
inline constexpr Option time_limit_option{"--time-limit", "TIME",
                                          "Stop after this long, and keep what is done"};

} // namespace syclcache::cli
