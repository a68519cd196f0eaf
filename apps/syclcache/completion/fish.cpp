#include "cli/help.hpp"
#include "completion/shells.hpp"
#include "completion/values.hpp"
#include "output/quoting.hpp"

namespace syclcache::cli {
namespace {

using Kind = Values::Kind;

constexpr std::string_view functions = R"fish(# Written by 'syclcache completions fish'.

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

std::string quoted(std::string_view text) {
  return concat('\'', with_backslashes(text, "\\'"), '\'');
}

std::string offer(const Values& values) {
  switch (values.kind) {
  case Kind::Word:
    return " -f -a " + quoted(values.words);
  case Kind::WordList:
    return " -f -a " + quoted(concat("(__syclcache_complete_list ", values.words, ')'));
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

std::string rule_for(std::string_view verb, std::string_view further_condition = "") {
  return concat("complete -c syclcache -n ",
                quoted(concat("__syclcache_verb_is ", verb, further_condition)));
}

std::string option_rules(const Verb& verb) {
  const std::string rule = rule_for(
      verb.name, verb.operands == Operands::Command ? "; and __syclcache_before_command" : "");
  std::string text;
  for (const Option& option : options_of(verb)) {
    text += rule;
    for (const std::string& spelling : spellings_of(option)) {
      text +=
          spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    }
    text += concat(option.value_name.empty() ? "" : " -r" + offer(values_of(option)), " -d ",
                   quoted(option.help), '\n');
  }
  return text;
}

/// Of those that can stand before a verb or a command.
std::string options_with_value(std::span<const Verb> verbs) {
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

std::string fish_completions(std::span<const Verb> verbs) {
  std::string text =
      concat(functions, options_with_value(verbs), option_rules({.options = {version_option}}));
  for (const Verb& verb : verbs) {
    text += concat('\n', rule_for(""), " -a ", verb.name, " -d ", quoted(verb.summary), '\n',
                   option_rules(verb));
    if (const Values operands = operands_of(verb); operands.kind != Kind::Nothing) {
      text += concat(rule_for(verb.name), offer(operands), '\n');
    }
  }
  return text;
}

} // namespace syclcache::cli
