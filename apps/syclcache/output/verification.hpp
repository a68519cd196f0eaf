#pragma once

#include "admin/findings.hpp"
#include "output/json_writer.hpp"

// What `verify` says of one cache.
namespace syclcache::cli {

/// Whether nothing is wrong, or nothing is any longer.
bool is_sound(const admin::Verification& result);

/// Whether --repair would have something to do.
bool wants_repair(const admin::Verification& result);

void print_verification(const admin::Verification& result, bool repaired);

/// The counts, added up over the results.
void write_verification_counts(JsonWriter& json, std::span<const admin::Verification> results);

/// The counts, `failures`, `notes` and `problems`.
void write_verification_members(JsonWriter& json, const admin::Verification& result);

} // namespace syclcache::cli
