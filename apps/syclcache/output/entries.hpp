#pragma once

#include "admin/listing.hpp"
#include "output/json_writer.hpp"

// Entries as `list` prints them. Long lists are printed as they are read, and end when nobody reads
// them any more.
namespace syclcache::cli {

/// "ok", "damaged" or "unreadable".
std::string_view status_of(const admin::DescribedEntry& entry);

/// With `name_caches`, a column says which kind of cache each is in.
void print_entry_table(const admin::Selection& selection, bool name_caches = false);

/// The member `entries`.
void write_entries(JsonWriter& json, const admin::Selection& selection);

void write_entry_members(JsonWriter& json, const admin::DescribedEntry& entry);

} // namespace syclcache::cli
