#include "admin/catalog.hpp"
#include "admin/findings.hpp"
#include "options/cache_options.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/progress.hpp"
#include "output/reports.hpp"

#include <algorithm>
#include <set>

// `verify` checks entries, and may repair a cache.
namespace syclcache::cli {
namespace {

using admin::Problem;
using admin::Repair;

struct ProblemCounts {
  // These two count entries, and the others problems, of which an entry may have several.
  std::uint64_t damaged = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t inconsistent = 0;
  std::uint64_t removed = 0;
  std::uint64_t mended = 0;

  void add(const admin::Verification& result) {
    std::set<std::pair<Digest, bool>> seen;
    for (const Problem& problem : result.problems) {
      if (!problem.key || seen.emplace(*problem.key, problem.is_unreadable()).second) {
        ++(problem.is_unreadable() ? unreadable : problem.key ? damaged : inconsistent);
      }
      removed += problem.repair == Repair::Removed ? 1 : 0;
      mended += problem.repair == Repair::Mended ? 1 : 0;
    }
  }
};

std::string_view state_of(const Problem& problem) {
  return problem.is_unreadable() ? "unreadable" : problem.key ? "damaged" : "inconsistent";
}

/// Returns an empty string if the problem was not repaired.
std::string_view repair_of(const Problem& problem) {
  return problem.repair == Repair::Removed  ? "removed"
         : problem.repair == Repair::Mended ? "mended"
                                            : "";
}

/// Returns whether there were no problems, or all were repaired.
bool is_sound(const admin::Verification& result) {
  return std::ranges::count(result.problems, Repair::None, &Problem::repair) == 0;
}

/// Returns whether --repair would have something to do.
bool wants_repair(const admin::Verification& result) {
  return result.litter > 0 || !std::ranges::all_of(result.problems, &Problem::is_unreadable);
}

void print_verification(const admin::Verification& result, bool repaired) {
  for (const Problem& problem : result.problems) {
    const std::string_view repair = repair_of(problem);
    print(concat(problem.key ? problem.key->hex() : printable(problem.path), ": ",
                 styled(state_of(problem), Style::Bad), ": ", printable(problem.text),
                 repair.empty() ? "" : concat(" (", repair, ')'), '\n'));
  }
  ProblemCounts counts;
  counts.add(result);
  print(concat("Checked ", entry_count(result.checked), ": ", counts.damaged, " damaged",
               unless_zero(counts.unreadable, "unreadable"),
               counts.inconsistent > 0 ? ", " + counted(counts.inconsistent, "other problem") : "",
               unless_zero(counts.removed, "removed"), unless_zero(counts.mended, "mended"),
               ".\n"));
  if (result.litter > 0) {
    print(
        concat(repaired ? "Removed " : "Found ", counted(result.litter, "abandoned file"), ".\n"));
  }
  print_lines(result.notes);
}

/// Writes the counts, added up over the results.
void write_verification_counts(JsonWriter& json, std::span<const admin::Verification> results) {
  ProblemCounts counts;
  std::uint64_t checked = 0;
  std::uint64_t litter = 0;
  for (const admin::Verification& result : results) {
    counts.add(result);
    checked += result.checked;
    litter += result.litter;
  }
  json.member("checked", checked).member("damaged", counts.damaged);
  json.member("unreadable", counts.unreadable).member("inconsistent", counts.inconsistent);
  json.member("repaired", counts.removed + counts.mended).member("litter", litter);
}

void write_verification_members(JsonWriter& json, const admin::Verification& result) {
  write_verification_counts(json, {&result, 1});
  json.member("failures", result.errors).member("notes", result.notes);
  json.key("problems").begin_array();
  for (const Problem& problem : result.problems) {
    json.begin_object().member_or_null("key", problem.key ? problem.key->hex() : "");
    json.member("path", problem.path).member("status", state_of(problem));
    json.member("kind", problem.kind).member("problem", problem.text);
    json.member("repaired", problem.repair != Repair::None);
    json.member_or_null("repair", repair_of(problem)).end();
  }
  json.end();
}

ExitStatus verify(const Invocation& invocation) {
  const bool repair = invocation.has("--repair");
  const CacheChoice caches = chosen_caches_or_pack(invocation, invocation.operands);
  std::vector<admin::Verification> results;
  std::vector<std::string> errors = caches.errors;
  for (const auto& catalog : caches.catalogs) {
    results.push_back(admin::verify_cache(*catalog, repair, terminal_stage_watcher()));
    errors.insert(errors.end(), results.back().errors.begin(), results.back().errors.end());
  }

  if (invocation.wants_json()) {
    JsonWriter json;
    const auto write_totals = [&] {
      write_verification_counts(json, results);
      json.member("failures", errors);
    };
    write_report(json, caches, write_totals,
                 [&](std::size_t index) { write_verification_members(json, results[index]); });
    json.finish();
  } else {
    print_report(caches, [&](std::size_t index) { print_verification(results[index], repair); });
    if (!repair && !named_pack(invocation, invocation.operands) &&
        std::ranges::any_of(results, wants_repair)) {
      const bool is_plain = invocation.options.empty();
      print(is_plain ? "Run 'syclcache verify --repair' to clean up.\n"
                     : "Run 'syclcache verify --repair' with the same options to clean up.\n");
    }
  }
  const ExitStatus status = report_errors(errors);
  return std::ranges::all_of(results, is_sound) ? status : ExitStatus::Failed;
}

} // namespace

Verb verify_verb() {
  return {.name = "verify",
          .summary = "Check every byte of every entry",
          .options = {{"--repair", "", "Remove or mend what is bad, and abandoned files"},
                      all_option,
                      layout_option,
                      json_option},
          .operands = Operands::Any,
          .operand_names = "[PACK]",
          .examples = {"syclcache verify", "syclcache verify --repair --dir /scratch/cache",
                       "syclcache verify --all", "syclcache verify cache.tar.zst"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = verify};
}

} // namespace syclcache::cli
