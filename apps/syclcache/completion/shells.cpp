#include "completion/shells.hpp"

#include "cli/command_line.hpp"
#include "cli/verb.hpp"
#include "intel/targets.hpp"
#include "key/key.hpp"
#include "options/cache_options.hpp"
#include "output/phrases.hpp"

namespace syclcache::cli {
namespace {

/// This option is accepted only before a verb.
constexpr Option version_option{"--version", "", "Print the version"};

/// Candidates describes what a shell can offer for an option's value or for an operand.
struct Candidates {
  enum class Kind {
    /// Numbers and free text.
    Nothing,
    Word,
    /// Words with commas between them.
    WordList,
    Folder,
    File,
    /// A program, and then whatever that program's own completion offers.
    Command,
  };

  Kind kind = Kind::Nothing;
  /// The words, separated by spaces. None of them needs quoting in any shell.
  std::string words;
};

using Kind = Candidates::Kind;

template <class Items>
std::string names_of(const Items& items) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    names.emplace_back(item.name);
  }
  return join(names, " ");
}

/// Goes by what the help calls the value, such as DIR, so a new option needs no entry here.
Candidates values_called(std::string_view name) {
  if (name == "DIR" || name == "URL" || name == "URL KEY") {
    return {Kind::Folder};
  }
  if (name == "FILE" || name == "PACK" || name == "PATH" || name == "INPUT") {
    return {Kind::File};
  }
  if (name == "API") {
    return {Kind::Word, concat(name_of(Api::OpenCl), ' ', name_of(Api::LevelZero))};
  }
  if (name == "KIND") {
    return {Kind::Word, join(layout_names(), " ")};
  }
  if (name == "SHELL") {
    return {Kind::Word, names_of(shells)};
  }
  return {};
}

Candidates values_of(const Option& option) {
  if (option.name == "--target") {
    const bool is_list = option.value_name.find(',') != std::string_view::npos;
    const bool takes_native = option.help.find("native") != std::string_view::npos;
    return {is_list ? Kind::WordList : Kind::Word,
            concat(names_of(all_targets()), takes_native ? " native" : "")};
  }
  if (option.value_name == "ORDER") {
    // Its help is the list of them.
    return {Kind::Word, join(split(option.help, ", "), " ")};
  }
  return values_called(option.value_name);
}

Candidates operands_of(const Verb& verb) {
  if (verb.operands == Operands::Command) {
    return {Kind::Command};
  }
  return values_called(join(split(verb.operand_names, "[]."), ""));
}

/// Returns the option's name, and its alias if it has one.
std::vector<std::string> spellings_of(const Option& option) {
  return split(concat(option.name, ' ', option.alias), " ");
}

/// This script needs the package bash-completion only for the arguments of another program.
constexpr std::string_view bash_interpreter = R"bash(
_syclcache() {
  local current=$2 verb='' pending='' in_value='' options_ended='' index word kind words
  for ((index = 1; index <= COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    # Bash makes three words of --name=value, and further ones of the parts of id=value or of a URL.
    if [[ $word == [=:@] && -n $pending$in_value ]]; then
      pending=${pending:-$in_value}
      continue
    fi
    in_value=$pending
    if [[ -z $pending && ($word != -* || -n $options_ended) ]] &&
      _syclcache_values "$verb" && [[ $kind == command ]]; then
      if declare -F _command_offset >/dev/null; then
        _command_offset "$index"
      elif ((index == COMP_CWORD)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
      else
        compopt -o default
      fi
      return
    fi
    if ((index == COMP_CWORD)); then
      break
    elif [[ -n $pending ]]; then
      pending=''
    elif [[ $word == -- ]]; then
      options_ended=yes
    elif [[ $word == -* ]]; then
      _syclcache_values "$verb $word" && pending=$word
    elif [[ -z $verb ]]; then
      verb=$word
    fi
  done

  if [[ -n $pending ]]; then
    _syclcache_values "$verb $pending"
  elif [[ $current == -* && -z $options_ended ]]; then
    _syclcache_values "$verb -"
  else
    _syclcache_values "$verb"
  fi
  case $kind in
  word) mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current") ;;
  list)
    word=${current##*,}
    mapfile -t COMPREPLY < <(compgen -P "${current%"$word"}" -W "$words" -- "$word")
    ;;
  folder) compopt -o dirnames ;;
  file) compopt -o default ;;
  esac
}

complete -F _syclcache syclcache
)bash";

std::string bash_branch(std::string_view subject, const Candidates& values) {
  // In the order of the enumeration.
  constexpr std::string_view kinds[] = {"nothing", "word", "list", "folder", "file", "command"};
  return concat("  '", subject, "') kind=", kinds[static_cast<int>(values.kind)],
                values.words.empty() ? "" : concat(" words='", values.words, '\''), " ;;\n");
}

std::string bash_branches(const Verb& verb, const Candidates& operands) {
  std::string text = bash_branch(verb.name, operands);
  std::vector<std::string> names;
  for (const Option& option : options_of(verb)) {
    names.emplace_back(option.name);
    if (!option.value_name.empty()) {
      for (const std::string& spelling : spellings_of(option)) {
        text += bash_branch(concat(verb.name, ' ', spelling), values_of(option));
      }
    }
  }
  return text + bash_branch(concat(verb.name, " -"), {Candidates::Kind::Word, join(names, " ")});
}

std::string zsh_action(const Candidates& values) {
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

/// Escapes a text for use inside a specification.
std::string zsh_escaped(std::string_view text) {
  return with_backslashes(text, "\\[]:");
}

/// Returns one more argument of _arguments, on a line of its own.
std::string zsh_specification(std::string_view text) {
  return concat(" \\\n      ", shell_quoted(text));
}

std::string zsh_option_specifications(const Verb& verb) {
  std::string text;
  for (const Option& option : options_of(verb)) {
    const std::string help = concat('[', zsh_escaped(option.help), ']');
    for (const std::string& spelling : spellings_of(option)) {
      // An option with a value may be repeated.
      text += zsh_specification(option.value_name.empty()
                                    ? spelling + help
                                    : concat('*', spelling, spelling.starts_with("--") ? '=' : '+',
                                             help, ':', zsh_escaped(option.value_name), ':',
                                             zsh_action(values_of(option))));
    }
  }
  return text;
}

std::string zsh_operand_specification(const Verb& verb) {
  if (verb.operands == Operands::None) {
    return "";
  }
  const std::string_view position = verb.operands == Operands::One   ? "1:"
                                    : verb.operands == Operands::Any ? "*:"
                                                                     : "*:::";
  return zsh_specification(
      concat(position, zsh_escaped(verb.operand_names), ':', zsh_action(operands_of(verb))));
}

constexpr std::string_view fish_functions = R"fish(# Written by 'syclcache completions fish'.

# The words before the cursor, from the first operand on.
function __syclcache_from_operand
    while string match -q -- '-*' $argv[1]
        contains -- $argv[1] $__syclcache_options_with_value; and set -e argv[1]
        set -e argv[1]
    end
    string join \n -- $argv
end

function __syclcache_from_verb
    __syclcache_from_operand (commandline -opc)[2..]
end

function __syclcache_verb_is
    set -l words (__syclcache_from_verb)
    test "$words[1]" = "$argv[1]"
end

function __syclcache_command
    __syclcache_from_operand (__syclcache_from_verb)[2..]
end

function __syclcache_before_command
    not contains -- -- (__syclcache_from_verb); and not count (__syclcache_command) >/dev/null
end

function __syclcache_complete_command
    complete --do-complete=(string join ' ' -- (string escape -- (__syclcache_command)) (commandline -ct))
end

function __syclcache_complete_list
    printf '%s\n' (string replace -r '[^,]*$' '' -- (commandline -ct | string replace -r '^--[^=]*=' ''))$argv
end

complete -c syclcache -f
)fish";

std::string fish_quoted(std::string_view text) {
  return concat('\'', with_backslashes(text, "\\'"), '\'');
}

std::string fish_offer(const Candidates& values) {
  switch (values.kind) {
  case Kind::Word:
    return " -f -a " + fish_quoted(values.words);
  case Kind::WordList:
    return " -f -a " + fish_quoted(concat("(__syclcache_complete_list ", values.words, ')'));
  case Kind::Folder:
    return " -f -a '(__fish_complete_directories)'";
  case Kind::File:
    return " -F";
  case Kind::Command:
    return " -f -a '(__syclcache_complete_command)'";
  case Kind::Nothing:
    break;
  }
  return " -f";
}

std::string fish_rule_for(std::string_view verb, std::string_view further_condition = "") {
  return concat("complete -c syclcache -n ",
                fish_quoted(concat("__syclcache_verb_is ", verb, further_condition)));
}

std::string fish_option_rules(const Verb& verb) {
  const std::string rule = fish_rule_for(
      verb.name, verb.operands == Operands::Command ? "; and __syclcache_before_command" : "");
  std::string text;
  for (const Option& option : options_of(verb)) {
    text += rule;
    for (const std::string& spelling : spellings_of(option)) {
      text +=
          spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    }
    text += concat(option.value_name.empty() ? "" : " -r" + fish_offer(values_of(option)), " -d ",
                   fish_quoted(option.help), '\n');
  }
  return text;
}

/// Lists the options that take a value and can stand before a verb or a command.
std::string fish_options_with_value(std::span<const Verb> verbs) {
  std::string line = "set -g __syclcache_options_with_value";
  for (const Verb& verb : verbs) {
    for (const Option& option : options_of(verb)) {
      if (verb.operands == Operands::Command && !option.value_name.empty()) {
        line += concat(' ', join(spellings_of(option), " "));
      }
    }
  }
  return line + '\n';
}

} // namespace

std::string bash_completions(std::span<const Verb> verbs) {
  std::string table;
  std::vector<std::string> names;
  for (const Verb& verb : verbs) {
    names.emplace_back(verb.name);
    table += bash_branches(verb, operands_of(verb));
  }
  return concat(
      "# Written by 'syclcache completions bash'.\n\n"
      "# Sets kind and words for 'VERB' (its operands), 'VERB -' or 'VERB OPTION'.\n"
      "_syclcache_values() {\n  kind=nothing words=''\n  case $1 in\n",
      bash_branches({.options = {version_option}}, {Candidates::Kind::Word, join(names, " ")}),
      table, "  *) return 1 ;;\n  esac\n}\n", bash_interpreter);
}

std::string zsh_completions(std::span<const Verb> verbs) {
  std::string summaries;
  std::string branches;
  for (const Verb& verb : verbs) {
    summaries += concat("    ", shell_quoted(concat(verb.name, ':', verb.summary)), '\n');
    branches +=
        concat("  ", verb.name, ")\n    _arguments -S",
               verb.operands == Operands::Command ? " -A '-*'" : "",
               zsh_option_specifications(verb), zsh_operand_specification(verb), "\n    ;;\n");
  }
  return concat("#compdef syclcache\n# Written by 'syclcache completions zsh'.\n\n"
                "_syclcache() {\n  local curcontext=$curcontext state state_descr line\n"
                "  local -A opt_args\n  local -a verbs=(\n",
                summaries, "  )\n  _arguments -C -A '-*'",
                zsh_option_specifications({.options = {version_option}}),
                zsh_specification("1:VERB:{_describe verb verbs}"),
                zsh_specification("*::: :->verb"),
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

std::string fish_completions(std::span<const Verb> verbs) {
  std::string text = concat(fish_functions, fish_options_with_value(verbs),
                            fish_option_rules({.options = {version_option}}));
  for (const Verb& verb : verbs) {
    text += concat('\n', fish_rule_for(""), " -a ", verb.name, " -d ", fish_quoted(verb.summary),
                   '\n', fish_option_rules(verb));
    if (const Candidates operands = operands_of(verb); operands.kind != Kind::Nothing) {
      text += concat(fish_rule_for(verb.name), fish_offer(operands), '\n');
    }
  }
  return text;
}

} // namespace syclcache::cli
