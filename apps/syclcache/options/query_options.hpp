#pragma once

#include "admin/listing.hpp"
#include "cli/verb.hpp"

// The options by which verbs choose entries.
namespace syclcache::cli {

/// The filters, --sort, --reverse and --limit, followed by a verb's own options.
std::vector<Option> with_query_options(std::initializer_list<Option> others);

/// Throws InvalidValue.
admin::Query query_of(const Invocation& invocation);

/// For a verb that passes our entries on. Warns of a --target in the form that `pull` takes, which
/// matches none of them.
void warn_of_target_list(const Invocation& invocation);

} // namespace syclcache::cli
