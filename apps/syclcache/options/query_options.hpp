#pragma once

#include "admin/listing.hpp"
#include "cli/verb.hpp"

// The options by which verbs choose entries.
namespace syclcache::cli {

/// The filters, --sort, --reverse and --limit, followed by a verb's own options.
std::vector<Option> with_query_options(std::initializer_list<Option> others);

/// Throws InvalidValue.
admin::Query query_of(const Invocation& invocation);

/// Throws InvalidValue.
std::uint64_t parse_count(std::string_view text);

/// The index of the text among the names. Throws InvalidValue.
std::size_t parse_choice(std::string_view text, std::span<const std::string> names);

} // namespace syclcache::cli
