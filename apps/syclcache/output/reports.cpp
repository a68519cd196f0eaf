#include "output/reports.hpp"

#include "output/console.hpp"
#include "output/phrases.hpp"
#include "store/layout.hpp"

namespace syclcache::cli {

ExitStatus report_errors(std::span<const std::string> errors) {
  for (const std::string& error : errors) {
    print_error(error);
  }
  return errors.empty() ? ExitStatus::Done : ExitStatus::Failed;
}

std::string_view status_of(const admin::DescribedEntry& entry) {
  return entry.summary ? "ok" : entry.unreadable ? "unreadable" : "damaged";
}

void write_entry_members(JsonWriter& json, const std::string& root,
                         const admin::DescribedEntry& entry) {
  json.member("key", entry.file.key.hex()).member("path", entry_path(root, entry.file.key));
  json.member("size", entry.file.size).member("last_used", entry.file.last_used);
  json.member("status", status_of(entry));
  if (!entry.summary) {
    json.member("problem", entry.problem);
    return;
  }
  const EntryDetails& details = entry.summary->details;
  json.member("kernels", details.kernels).member("api", entry.field(key_field::api));
  json.member_or_null("device", entry.field(key_field::device_name));
  json.member_or_null("target", entry.field(key_field::target));
  json.member("driver", entry.field(key_field::driver)).member("program", details.program);
  json.member("created", details.created).member("build_seconds", details.build_time);
  json.member("binary_size", entry.summary->binary_size);
}

ExitStatus report_pruning(const Invocation& invocation, const admin::Pruning& result,
                          bool dry_run) {
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", invocation.settings().dir).member("dry_run", dry_run);
    json.member("removed", result.removed).member("freed", result.freed);
    json.member("remaining", result.remaining).member("size", result.remaining_size);
    json.member("litter", result.litter).member("failures", result.errors).finish();
  } else {
    const std::string litter =
        result.litter == 0 ? "" : " and " + counted(result.litter, "abandoned file");
    print(concat(dry_run ? "Would remove " : "Removed ", entry_count(result.removed), " (",
                 format_size(result.freed), ')', litter, ", leaving ",
                 entry_count(result.remaining), " (", format_size(result.remaining_size), ").\n"));
  }
  return report_errors(result.errors);
}

} // namespace syclcache::cli
