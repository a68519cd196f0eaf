#include "cli/help.hpp"
#include "completion/shells.hpp"
#include "completion/values.hpp"
#include "output/quoting.hpp"

namespace syclcache::cli {
namespace {

using Kind = Values::Kind;

std::string action_for(const Values& values) {
  switch (values.kind) {
  case Kind::Word:
    return concat('(', values.words, ')');
  case Kind::WordList:
    return "_sequence compadd - " + values.words;
  case Kind::Folder:
    return "_files -/";
  case Kind::File:
    return "_files";
  case Kind::Command:
    return "_normal";
  case Kind::Nothing:
    break;
  }
  return " ";
}

/// For the texts inside a specification.
std::string escaped(std::string_view text) {
  return with_backslashes(text, "\\[]:");
}

/// One more argument of _arguments, on a line of its own.
std::string specification(std::string_view text) {
  return concat(" \\\n      ", shell_quoted(text));
}

std::string option_specifications(const Verb& verb) {
  std::string text;
  for (const Option& option : options_of(verb)) {
    const std::string help = concat('[', escaped(option.help), ']');
    for (const std::string& spelling : spellings_of(option)) {
      // An option with a value may be repeated.
      text += specification(option.value_name.empty()
                                ? spelling + help
                                : concat('*', spelling, spelling.starts_with("--") ? '=' : '+',
                                         help, ':', escaped(option.value_name), ':',
                                         action_for(values_of(option))));
    }
  }
  return text;
}

std::string operand_specification(const Verb& verb) {
  if (verb.operands == Operands::None) {
    return "";
  }
  const std::string_view position = verb.operands == Operands::One   ? "1:"
                                    : verb.operands == Operands::Any ? "*:"
                                                                     : "*:::";
  return specification(
      concat(position, escaped(verb.operand_names), ':', action_for(operands_of(verb))));
}

} // namespace

std::string zsh_completions(std::span<const Verb> verbs) {
  std::string summaries;
  std::string branches;
  for (const Verb& verb : verbs) {
    summaries += concat("    ", shell_quoted(concat(verb.name, ':', verb.summary)), '\n');
    branches += concat("  ", verb.name, ")\n    _arguments -S",
                       verb.operands == Operands::Command ? " -A '-*'" : "",
                       option_specifications(verb), operand_specification(verb), "\n    ;;\n");
  }
  return concat("#compdef syclcache\n# Written by 'syclcache completions zsh'.\n\n"
                "_syclcache() {\n  local curcontext=$curcontext state state_descr line\n"
                "  local -A opt_args\n  local -a verbs=(\n",
                summaries, "  )\n  _arguments -C -A '-*'",
                option_specifications({.options = {version_option}}),
                specification("1:VERB:{_describe verb verbs}"), specification("*::: :->verb"),
                R"zsh( && return
  [[ $state == verb ]] || return
  words=($line[1] "${words[@]}")
  ((CURRENT++))
  curcontext=${curcontext%:*:*}:syclcache-$words[1]:
  case $words[1] in
)zsh",
                branches, R"zsh(  *) return 1 ;;
  esac
}

if [[ $funcstack[1] == _syclcache ]]; then
  _syclcache "$@"
else
  compdef _syclcache syclcache
fi
)zsh");
}

} // namespace syclcache::cli
