#include "admin/prune.hpp"
#include "admin/findings.hpp"
#include "admin/layouts.hpp"
#include "cli/verb.hpp"
#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/progress.hpp"
#include "output/reports.hpp"

#include <algorithm>

// `prune` and `clear` remove entries.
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

/// Reports on `prune` or `clear`. There is a result for each of the chosen caches.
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

std::optional<admin::StaleRule> stale_rule_of(const Invocation& invocation) {
  admin::StaleRule rule{.only_replaced = invocation.has("--replaced")};
  const auto after = invocation.parsed("--stale-after", parse_duration);
  rule.after = after.value_or(rule.after);
  rule.counts_unused = after.has_value();
  return after || rule.only_replaced || invocation.has("--stale") ? std::optional(rule)
                                                                  : std::nullopt;
}

/// --older-than is a rule of its own, and an order alone chooses nothing.
bool has_filter(const Invocation& invocation) {
  constexpr std::string_view filters[] = {"--kernel", "--device",     "--target", "--program",
                                          "--api",    "--newer-than", "--limit"};
  return std::ranges::any_of(filters, [&](std::string_view name) { return invocation.has(name); });
}

/// Keeps each cache's policy to the entries that `list` would show for the query.
void narrow_policies(std::span<admin::PrunePolicy> policies, const CacheChoice& caches,
                     const admin::Query& query) {
  const admin::Selection selection = admin::select_entries(caches.catalogs, query);
  for (std::size_t origin = 0; origin < policies.size(); ++origin) {
    std::vector<Digest>& keys = policies[origin].among.emplace();
    for (std::size_t index = 0; index < selection.entries.size(); ++index) {
      if (selection.origins[index] == origin) {
        keys.push_back(selection.entries[index].key);
      }
    }
    std::ranges::sort(keys);
  }
}

ExitStatus prune(const Invocation& invocation) {
  admin::Query query = query_of(invocation);
  // A program's profile goes with its entries, but must not take one's place under a limit.
  query.with_profiles = !invocation.has("--limit");
  const auto max_size = invocation.parsed("--max-size", parse_size);
  admin::PrunePolicy rules{.stale = stale_rule_of(invocation), .max_size = max_size.value_or(0)};
  const bool compares_entries = max_size || rules.stale;
  const bool is_narrowed = has_filter(invocation);
  if (compares_entries && invocation.has("--limit")) {
    throw InvalidValue("--limit counts the entries that the filters choose, and not those that "
                       "--max-size or --stale would remove. Leave one of them out.");
  }
  if (invocation.has("--older-than") || (is_narrowed && !compares_entries)) {
    rules.used_before = query.used_before;
  }
  const bool has_rule = compares_entries || is_narrowed || invocation.has("--older-than");
  const bool dry_run = invocation.has(dry_run_option.name);

  const CacheChoice caches = chosen_caches(invocation);
  std::vector<admin::PrunePolicy> policies(caches.catalogs.size(), rules);
  if (is_narrowed) {
    query.used_before = compares_entries ? os::Time::max() : query.used_before;
    narrow_policies(policies, caches, query);
  }
  // A limit that cannot be read stops the work before any of it is done.
  std::vector<admin::KnownLimit> limits(policies.size());
  for (std::size_t index = 0; !has_rule && index < policies.size(); ++index) {
    limits[index] =
        admin::limit_of(*caches.catalogs[index], invocation.settings(), invocation.environment);
    policies[index].max_size = limits[index].size;
  }
  std::vector<admin::Pruning> results(policies.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    results[index] = admin::prune_cache(*caches.catalogs[index], std::move(policies[index]),
                                        dry_run, terminal_stage_watcher());
    if (!limits[index].note.empty()) {
      results[index].notes.push_back(limits[index].note);
    }
  }
  return report_pruning(invocation, caches, results, dry_run);
}

ExitStatus clear(const Invocation& invocation) {
  const bool dry_run = invocation.has(dry_run_option.name);
  const CacheChoice caches = chosen_caches(invocation);
  std::vector<admin::Pruning> results;
  results.reserve(caches.catalogs.size());
  for (const auto& catalog : caches.catalogs) {
    results.push_back(
        admin::prune_cache(*catalog, {.everything = true}, dry_run, terminal_stage_watcher()));
  }
  return report_pruning(invocation, caches, results, dry_run);
}

} // namespace

Verb prune_verb() {
  return {.name = "prune",
          .summary = "Remove entries; with no rule or filter, down to the cache's size limit",
          .options = with_query_options(
              {{"--max-size", "SIZE", "Remove the least recently used; 0 is no limit"},
               {"--stale", "", "Remove those whose driver has given way to another"},
               {"--stale-after", "TIME", "The same, after this long instead of 30d"},
               {"--replaced", "", "The same, but only those that were built again"},
               dry_run_option,
               all_option,
               layout_option,
               json_option}),
          .examples = {"syclcache prune --max-size 2G", "syclcache prune --older-than 30d --stale",
                       "syclcache prune --program solver --dry-run",
                       "syclcache prune --all --older-than 90d --dry-run"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = prune};
}

Verb clear_verb() {
  return {.name = "clear",
          .summary = "Remove every entry, and the record of misses",
          .options = {dry_run_option, all_option, layout_option, json_option},
          .examples = {"syclcache clear", "syclcache clear --dir /scratch/cache --dry-run",
                       "syclcache clear --layout driver"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = clear};
}

} // namespace syclcache::cli
