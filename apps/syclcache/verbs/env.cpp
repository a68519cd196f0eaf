#include "cli/verb.hpp"
#include "launch/hooks.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/quoting.hpp"

namespace syclcache::cli {
namespace {

/// A list is extended when the line is evaluated, since it may be saved and used in other shells.
std::string shell_line(const Assignment& assignment) {
  const std::string& name = assignment.name;
  if (assignment.item.empty()) {
    return concat("export ", name, '=', shell_quoted(assignment.value), ";\n");
  }
  const std::string item = shell_quoted(assignment.item);
  const std::string extended = assignment.end == ListEnd::Front
                                   ? concat(item, "\"${", name, ":+:$", name, "}\"")
                                   : concat("\"${", name, ":+$", name, ":}\"", item);
  return concat("case \":${", name, "-}:\" in *:", item, ":*) ;; *) ", name, '=', extended,
                " ;; esac; export ", name, ";\n");
}

ExitStatus env(const Invocation& invocation) {
  const std::vector<Assignment> assignments = cache_variables(invocation);
  if (invocation.wants_json()) {
    JsonWriter json;
    json.key("variables").begin_object();
    for (const Assignment& assignment : assignments) {
      json.member(assignment.name, assignment.value);
    }
    json.finish();
  } else {
    for (const Assignment& assignment : assignments) {
      print(shell_line(assignment));
    }
  }
  return ExitStatus::Done;
}

} // namespace

Verb env_verb() {
  return {.name = "env",
          .summary = "Print the settings of 'run' as shell lines",
          .options = {keep_other_caches_option, json_option},
          .examples = {"eval \"$(syclcache env)\"", "syclcache env > /etc/profile.d/syclcache.sh"},
          .bad_configuration = BadConfiguration::Warn,
          .action = env};
}

} // namespace syclcache::cli
