#include "cli/verb.hpp"
#include "options/precompile_options.hpp"
#include "os/signals.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "precompile/ocloc.hpp"

namespace syclcache::cli {
namespace {

struct InstalledOcloc {
  std::optional<Ocloc> ocloc;
  /// This says why there is no ocloc.
  std::string problem;
};

InstalledOcloc look_for_ocloc(const Invocation& invocation) {
  try {
    return {Ocloc(chosen_ocloc(invocation), invocation.environment, {})};
  } catch (const InvalidValue& error) {
    if (invocation.has(ocloc_option.name)) {
      throw;
    }
    return {.problem = error.what()};
  }
}

void print_targets_as_json(const InstalledOcloc& installed) {
  const auto& [ocloc, problem] = installed;
  JsonWriter json;
  json.member_or_null("ocloc_version", ocloc ? ocloc->version() : "")
      .member_or_null("ocloc_problem", problem);
  json.key("targets").begin_array();
  for (const Target& target : all_targets()) {
    json.begin_object()
        .member("name", target.name)
        .member("aliases", split(target.aliases, " "))
        .member("ip_version", dotted_ip_version(target.ip_version))
        .key("supported");
    (ocloc ? json.value(ocloc->knows(target)) : json.null()).end();
  }
  json.finish();
}

void print_targets(const InstalledOcloc& installed) {
  const auto& [ocloc, problem] = installed;
  const std::string title = ocloc ? "OCLOC " + printable(ocloc->version()) : "OCLOC";
  Table table({{"TARGET"}, {"IP VERSION"}, {title}, {"ALIASES"}});
  for (const Target& target : all_targets()) {
    const char* verdict = !ocloc ? "?" : ocloc->knows(target) ? "yes" : "no";
    table.add_row({std::string(target.name), dotted_ip_version(target.ip_version), verdict,
                   std::string(target.aliases)});
  }
  table.flush();
  if (!ocloc) {
    print_note(concat("there is no ocloc to ask: ", problem));
  }
}

ExitStatus targets(const Invocation& invocation) {
  defer_signals_for_cleanup();
  (invocation.wants_json() ? print_targets_as_json : print_targets)(look_for_ocloc(invocation));
  return ExitStatus::Done;
}

} // namespace

Verb targets_verb() {
  return {.name = "targets",
          .summary = "List the GPUs that --target takes, and which of them ocloc can do",
          .options = {ocloc_option, json_option},
          .examples = {"syclcache targets"},
          .action = targets};
}

} // namespace syclcache::cli
