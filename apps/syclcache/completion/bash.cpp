#include "cli/help.hpp"
#include "completion/shells.hpp"
#include "completion/values.hpp"

namespace syclcache::cli {
namespace {

/// It needs the package bash-completion only for the arguments of another program.
constexpr std::string_view interpreter = R"bash(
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

std::string branch(std::string_view subject, const Values& values) {
  // In the order of the enumeration.
  constexpr std::string_view kinds[] = {"nothing", "word", "list", "folder", "file", "command"};
  return concat("  '", subject, "') kind=", kinds[static_cast<int>(values.kind)],
                values.words.empty() ? "" : concat(" words='", values.words, '\''), " ;;\n");
}

std::string branches(const Verb& verb, const Values& operands) {
  std::string text = branch(verb.name, operands);
  std::vector<std::string> names;
  for (const Option& option : options_of(verb)) {
    names.emplace_back(option.name);
    if (!option.value_name.empty()) {
      for (const std::string& spelling : spellings_of(option)) {
        text += branch(concat(verb.name, ' ', spelling), values_of(option));
      }
    }
  }
  return text + branch(concat(verb.name, " -"), {Values::Kind::Word, join(names, " ")});
}

} // namespace

std::string bash_completions(std::span<const Verb> verbs) {
  std::string table;
  std::vector<std::string> names;
  for (const Verb& verb : verbs) {
    names.emplace_back(verb.name);
    table += branches(verb, operands_of(verb));
  }
  return concat("# Written by 'syclcache completions bash'.\n\n"
                "# Sets kind and words for 'VERB' (its operands), 'VERB -' or 'VERB OPTION'.\n"
                "_syclcache_values() {\n  kind=nothing words=''\n  case $1 in\n",
                branches({.options = {version_option}}, {Values::Kind::Word, join(names, " ")}),
                table, "  *) return 1 ;;\n  esac\n}\n", interpreter);
}

} // namespace syclcache::cli
