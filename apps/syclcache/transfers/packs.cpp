#include "launch/transfer_program.hpp"
#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/progress.hpp"
#include "output/reports.hpp"
#include "transfer/pack/operations.hpp"

#include <unistd.h>

// These are the actions on packs, which run in syclcache-transfer.
namespace syclcache::cli {
namespace {

void report_export(const Invocation& invocation, const transfer::ExportReport& report,
                   std::uint64_t pack_size) {
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", invocation.settings().dir).member("file", invocation.operands.front());
    json.member("exported", report.exported).member("size", report.size);
    json.member("file_size", pack_size).member("vanished", report.vanished);
    json.member("damaged", report.damaged).member("withheld", report.withheld);
    json.member("may_hold_ir", std::uint64_t{0});
    json.member("failures", report.errors).finish();
    return;
  }
  print(concat("Exported ", entry_count(report.exported), " (", format_size(report.size),
               ", packed ", format_size(pack_size), ')', unless_zero(report.vanished, "vanished"),
               unless_zero(report.withheld, "left out"), unless_zero(report.damaged, "damaged"),
               ".\n"));
}

void report_import(const Invocation& invocation, const transfer::ImportReport& report) {
  const transfer::ImportCounts& counts = report.counts;
  if (report.present_and_evicted != 0) {
    print_warning(concat("of what the cache had of this pack, ",
                         entry_count(report.present_and_evicted),
                         " had to make room for the rest. To have all, raise the limit with "
                         "'syclcache limit SIZE' and import it again."));
  }
  const std::uint64_t imported = counts.added + counts.replaced;
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", invocation.settings().dir).member("file", invocation.operands.front());
    json.member("imported", imported).member("size", counts.size);
    json.member("replaced", counts.replaced).member("present", counts.present);
    json.member("damaged", report.damaged).member("too_large", counts.too_large);
    json.member("evictions", counts.evictions).member("complete", report.complete);
    json.member("notes", report.passed_over).member("failures", report.errors).finish();
    return;
  }
  print_lines(report.passed_over);
  print(concat("Imported ", entry_count(imported), " (", format_size(counts.size), ')',
               unless_zero(counts.replaced, "in place of damaged ones"),
               unless_zero(counts.present, "already there"), unless_zero(report.damaged, "damaged"),
               unless_zero(counts.too_large, "too large"),
               unless_zero(counts.evictions, "evicted to make room"), ".\n"));
}

} // namespace

bool is_transfer_program() {
  return true;
}

ExitStatus export_action(const Invocation& invocation) {
  const admin::Query query = query_of(invocation);
  const auto inputs =
      invocation.has(no_inputs_option.name) ? transfer::Inputs::Drop : transfer::Inputs::Keep;
  check_root_is_vouched_for(invocation);
  note_other_caches(invocation);
  warn_of_target_list(invocation);
  defer_signals_for_cleanup();
  transfer::PackSink sink(invocation.operands.front());
  if (sink.is_standard_output()) {
    // The sink has a descriptor of its own, so nothing that is printed can get into the pack.
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  const transfer::ExportReport report = transfer::export_pack(
      invocation.settings().dir, query, inputs, sink, terminal_stage_watcher(),
      [](std::uint64_t count) { print_warning(withheld_entries(count)); });
  report_export(invocation, report, sink.size());
  const ExitStatus status = report_errors(report.errors);
  // A signal that has come meanwhile ends the process when the sink goes.
  finish_output();
  return status;
}

ExitStatus import_action(const Invocation& invocation) {
  defer_signals_for_cleanup();
  const transfer::ImportReport report = transfer::import_pack(
      invocation.settings(), invocation.operands.front(), terminal_stage_watcher());
  report_import(invocation, report);
  const ExitStatus status = report_errors(report.errors);
  return report.counts.too_large > 0 ? ExitStatus::Failed : status;
}

std::unique_ptr<admin::Catalog> pack_catalog(const std::string& path) {
  return transfer::open_pack(path);
}

} // namespace syclcache::cli
