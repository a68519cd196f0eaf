#include "admin/explain/explain.hpp"

#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "output/console.hpp"
#include "output/explanations.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

constexpr std::uint64_t default_miss_count = 10;

void print_explanations_as_json(const admin::Explanations& found, const std::string& root) {
  JsonWriter json;
  json.member("dir", root).member("recorded", found.recorded).key("misses");
  write_explanations(json, found.misses);
  json.finish();
}

void print_explanations(const admin::Explanations& found, const std::string& root) {
  if (found.recorded == 0) {
    print(concat("No misses are recorded in ", printable(root),
                 ". If programs build all the same, run 'syclcache doctor'.\n"));
  }
  for (const admin::Explanation& explanation : found.misses) {
    print(&explanation == found.misses.data() ? "" : "\n");
    print_explanation(explanation, root);
  }
  if (found.misses.size() < found.recorded) {
    print(concat("\nThe latest ", found.misses.size(), " of ",
                 counted(found.recorded, "recorded miss", "recorded misses"),
                 ". --limit shows more.\n"));
  }
}

ExitStatus explain(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  note_other_caches(invocation);
  std::vector<std::string> roots = settings.readonly_dirs;
  roots.insert(roots.begin(), settings.dir);
  const admin::Explanations found = admin::explain_misses(
      roots, invocation.parsed("--limit", parse_count).value_or(default_miss_count));
  (invocation.wants_json() ? print_explanations_as_json : print_explanations)(found, settings.dir);
  return report_errors(found.errors);
}

} // namespace

Verb explain_verb() {
  return {.name = "explain",
          .summary = "Say why the latest misses missed",
          .options = {{"--limit", "N", "Explain this many, not 10"}, json_option},
          .examples = {"syclcache explain", "syclcache explain --limit 1",
                       "syclcache explain --json --limit 100 | jq '.misses[].cause'"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = explain};
}

} // namespace syclcache::cli
