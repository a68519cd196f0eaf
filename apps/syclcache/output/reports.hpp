#pragma once

#include "admin/prune.hpp"
#include "admin/walk.hpp"
#include "cli/verb.hpp"
#include "output/json_writer.hpp"

// The parts of reports that several verbs share.
namespace syclcache::cli {

/// Prints them on standard error. Failed if there are any.
ExitStatus report_errors(std::span<const std::string> errors);

/// "ok", "damaged" or "unreadable".
std::string_view status_of(const admin::DescribedEntry& entry);

void write_entry_members(JsonWriter& json, const std::string& root,
                         const admin::DescribedEntry& entry);

ExitStatus report_pruning(const Invocation& invocation, const admin::Pruning& result, bool dry_run);

} // namespace syclcache::cli
