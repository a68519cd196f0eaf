#include "admin/verify.hpp"

#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "store/layout.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

using admin::Problem;

std::string_view status_of(const Problem& entry) {
  return entry.is_unreadable() ? "unreadable" : "damaged";
}

bool is_repaired(const Problem& problem) {
  return problem.repair != admin::Repair::None;
}

ExitStatus verify(const Invocation& invocation) {
  const std::string& root = invocation.settings().dir;
  const bool repair = invocation.has("--repair");
  const admin::Verification result = admin::verify_cache(root, repair);
  const auto unreadable = std::ranges::count_if(result.problems, &Problem::is_unreadable);
  const auto repaired = std::ranges::count_if(result.problems, is_repaired);
  const auto damaged = std::ssize(result.problems) - unreadable;

  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", root).member("checked", result.checked).member("damaged", damaged);
    json.member("unreadable", unreadable).member("repaired", repaired);
    json.member("litter", result.litter).member("failures", result.errors);
    json.key("problems").begin_array();
    for (const Problem& entry : result.problems) {
      json.begin_object().member("key", entry.key->hex()).member("path", entry.path);
      json.member("status", status_of(entry)).member("problem", entry.text);
      json.member("repaired", is_repaired(entry)).end();
    }
    json.finish();
  } else {
    for (const Problem& entry : result.problems) {
      print(concat(entry.key->hex(), ": ", styled(status_of(entry), Style::Bad), ": ",
                   printable(entry.text), is_repaired(entry) ? " (removed)\n" : "\n"));
    }
    print(concat("Checked ", entry_count(result.checked), ": ", damaged, " damaged",
                 unreadable > 0 ? concat(", ", unreadable, " unreadable") : "",
                 repaired > 0 ? concat(", ", repaired, " removed") : "", ".\n"));
    if (result.litter > 0) {
      print(
          concat(repair ? "Removed " : "Found ", counted(result.litter, "abandoned file"), ".\n"));
    }
    if (!repair && (damaged > 0 || result.litter > 0)) {
      print("Run 'syclcache verify --repair' to clean up.\n");
    }
  }
  const ExitStatus status = report_errors(result.errors);
  return repaired < std::ssize(result.problems) ? ExitStatus::Failed : status;
}

} // namespace

Verb verify_verb() {
  return {.name = "verify",
          .summary = "Check every byte of every entry",
          .options = {{"--repair", "", "Remove damaged entries and abandoned files"}, json_option},
          .examples = {"syclcache verify", "syclcache verify --repair --dir /scratch/cache"},
          .action = verify};
}

} // namespace syclcache::cli
