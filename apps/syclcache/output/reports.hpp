#pragma once

#include "cli/cache_choice.hpp"
#include "cli/verb.hpp"
#include "output/json_writer.hpp"

// The parts of reports that several verbs share.
namespace syclcache::cli {

/// Prints them on standard error. Failed if there are any.
ExitStatus report_errors(std::span<const std::string> errors);

/// "DPC++'s cache".
std::string_view title_of(admin::Layout layout);

/// Says what there is to say of the chosen cache with this index.
using CacheReporter = std::function<void(std::size_t)>;

/// With --all, each cache gets a heading.
void print_report(const CacheChoice& caches, const CacheReporter& print_one);

/// One cache's members are the report's own. With --all they are in the list `caches`, after those
/// that `write_whole` writes.
void write_report(JsonWriter& json, const CacheChoice& caches,
                  const std::function<void()>& write_whole, const CacheReporter& write_one);

void print_lines(std::span<const std::string> lines);

} // namespace syclcache::cli
