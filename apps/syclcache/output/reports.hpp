#pragma once

#include "admin/catalog.hpp"
#include "cli/verb.hpp"
#include "output/json_writer.hpp"

// These are the parts of reports that several verbs share.
namespace syclcache::cli {

/// CacheChoice holds the caches that a verb works on and reports on.
struct CacheChoice {
  /// Without --all, there is exactly one. With it, there are ours and those of the others that
  /// exist.
  admin::Catalogs catalogs;
  bool all = false;
  /// An error for each cache that --all could not open.
  std::vector<std::string> errors;
  /// The read-only stores, for a verb that only shows entries.
  admin::Catalogs read_only;

  admin::Catalogs with_read_only() const {
    admin::Catalogs both = catalogs;
    both.insert(both.end(), read_only.begin(), read_only.end());
    return both;
  }
};

/// Prints the errors on standard error. Returns Failed if there are any.
ExitStatus report_errors(std::span<const std::string> errors);

/// Returns a name such as "DPC++'s cache".
std::string_view title_of(admin::Layout layout);

/// A reporter prints or writes the result for the chosen cache with this index.
using CacheReporter = std::function<void(std::size_t)>;

/// Calls `print_one` for each cache. With --all, each gets a heading.
void print_report(const CacheChoice& caches, const CacheReporter& print_one);

/// Writes the JSON for each cache. A single cache's members go directly into the report. With --all
/// they go into the list `caches`, after the members that `write_whole` writes.
void write_report(JsonWriter& json, const CacheChoice& caches,
                  const std::function<void()>& write_whole, const CacheReporter& write_one);

void print_lines(std::span<const std::string> lines);

} // namespace syclcache::cli
