#include "admin/verify.hpp"

#include "options/pack_options.hpp"
#include "output/console.hpp"
#include "output/reports.hpp"
#include "output/stage_progress.hpp"
#include "output/verification.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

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
