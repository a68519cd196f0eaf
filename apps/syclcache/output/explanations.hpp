#pragma once

#include "admin/explain/explain.hpp"
#include "output/json_writer.hpp"

namespace syclcache::cli {

/// Writes an array with an object for each.
void write_explanations(JsonWriter& json, std::span<const admin::Explanation> explanations);

/// `root` is the writable one, which goes without saying.
void print_explanation(const admin::Explanation& explanation, const std::string& root);

} // namespace syclcache::cli
