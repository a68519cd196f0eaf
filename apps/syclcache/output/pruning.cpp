#include "output/pruning.hpp"

#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

void write_pruning_members(JsonWriter& json, const admin::Pruning& result, bool dry_run) {
  json.member("dry_run", dry_run);
  json.member("removed", result.removed).member("freed", result.freed);
  json.member("remaining", result.remaining).member("size", result.remaining_size);
  json.member("litter", result.litter).member("failures", result.errors);
  json.member("notes", result.notes);
}

void print_pruning(const admin::Pruning& result, bool dry_run) {
  const std::string litter =
      result.litter == 0 ? "" : " and " + counted(result.litter, "abandoned file");
  print(concat(dry_run ? "Would remove " : "Removed ", entry_count(result.removed), " (",
               format_size(result.freed), ')', litter, ", leaving ", entry_count(result.remaining),
               " (", format_size(result.remaining_size), ").\n"));
  print_lines(result.notes);
}

} // namespace

ExitStatus report_pruning(const Invocation& invocation, const CacheChoice& caches,
                          std::span<const admin::Pruning> results, bool dry_run) {
  admin::Pruning total{.errors = caches.errors};
  for (const admin::Pruning& result : results) {
    total += result;
  }
  if (invocation.wants_json()) {
    JsonWriter json;
    write_report(
        json, caches, [&] { write_pruning_members(json, total, dry_run); },
        [&](std::size_t index) { write_pruning_members(json, results[index], dry_run); });
    json.finish();
  } else {
    print_report(caches, [&](std::size_t index) { print_pruning(results[index], dry_run); });
  }
  return report_errors(total.errors);
}

} // namespace syclcache::cli
