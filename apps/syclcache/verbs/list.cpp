#include "options/pack_options.hpp"
#include "options/query_options.hpp"
#include "output/entries.hpp"
#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

ExitStatus list(const Invocation& invocation) {
  const admin::Query query = query_of(invocation);
  CacheChoice caches = caches_to_show(invocation, invocation.operands);
  const admin::Selection selection = admin::select_entries(caches.with_read_only(), query);
  caches.errors.insert(caches.errors.end(), selection.errors.begin(), selection.errors.end());
  if (invocation.wants_json()) {
    JsonWriter json;
    write_report(json, caches, [] {}, [](std::size_t) {});
    json.member("failures", caches.errors);
    write_entries(json, selection);
    json.finish();
  } else {
    print_entry_table(selection, selection.catalogs.size() > 1 || caches.all);
  }
  return report_errors(caches.errors);
}

} // namespace

Verb list_verb() {
  return {.name = "list",
          .summary = "List entries, the most recently used first",
          .options = with_query_options({all_option, layout_option, json_option}),
          .operands = Operands::Any,
          .operand_names = "[PACK]",
          .examples = {"syclcache list --sort build-time --limit 10",
                       "syclcache list --kernel gemm --device pvc --older-than 7d",
                       "syclcache list --all --sort size",
                       "syclcache list --dir ~/.cache/libsycl_cache",
                       "syclcache list cache.tar.zst"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = list};
}

} // namespace syclcache::cli
