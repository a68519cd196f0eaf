#pragma once

#include "admin/explain/explain.hpp"
#include "output/json_writer.hpp"

// These functions report why requests missed the cache, for `explain` and `doctor`.
namespace syclcache::cli {

/// Writes an array with an object for each explanation.
void write_explanations(JsonWriter& json, std::span<const admin::Explanation> explanations);

/// Prints one explanation. The root of the nearest entry is named only if it is not `root`, the
/// writable one.
void print_explanation(const admin::Explanation& explanation, const std::string& root);

} // namespace syclcache::cli
