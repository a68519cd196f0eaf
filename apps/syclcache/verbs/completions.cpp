#include "completion/shells.hpp"
#include "output/console.hpp"
#include "verbs/verbs.hpp"

namespace syclcache::cli {
namespace {

ExitStatus completions(const Invocation& invocation) {
  const std::string& wanted = invocation.operands.front();
  std::vector<std::string> names;
  for (const Shell& shell : shells) {
    if (shell.name == wanted) {
      print(shell.completions(all_verbs()));
      return ExitStatus::Done;
    }
    names.emplace_back(shell.name);
  }
  throw InvalidValue(
      concat("there are no completions for '", wanted, "'. Use one of ", join(names, ", "), '.'));
}

} // namespace

Verb completions_verb() {
  return {.name = "completions",
          .summary = "Print the script that completes this command in bash, zsh or fish",
          .operands = Operands::One,
          .operand_names = "SHELL",
          .examples = {"source <(syclcache completions bash)",
                       "syclcache completions fish > ~/.config/fish/completions/syclcache.fish"},
          .bad_configuration = BadConfiguration::LeaveToVerb,
          .action = completions};
}

} // namespace syclcache::cli
