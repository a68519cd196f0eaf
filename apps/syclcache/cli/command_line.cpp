#include "cli/command_line.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cstdlib>

#include <unistd.h>

namespace syclcache::cli {
namespace {

std::string spelling_of(const Option& option) {
  return concat(option.name, option.value_name.empty() ? "" : " ", option.value_name);
}

using Definitions = std::vector<std::pair<std::string, std::string_view>>;

std::string aligned(const Definitions& definitions) {
  std::size_t width = 0;
  for (const auto& [term, meaning] : definitions) {
    width = std::max(width, term.size());
  }
  std::string text;
  for (const auto& [term, meaning] : definitions) {
    text += concat("  ", term, std::string(width - term.size() + 2, ' '), meaning, '\n');
  }
  return text;
}

using Arguments = std::span<const std::string>;

bool looks_like_option(std::string_view argument) {
  return argument.size() > 1 && argument.front() == '-';
}

/// The position of "--" or, with `stop_at_operand`, of the first operand if that comes sooner.
std::size_t end_of_options(std::span<const Option> options, Arguments arguments,
                           bool stop_at_operand) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    if (argument == "--" || (stop_at_operand && !looks_like_option(argument))) {
      return index;
    }
    for (const Option& option : options) {
      if (option.value_name.empty()) {
        continue;
      }
      const bool separate =
          looks_like_option(argument) && (argument == option.name || argument == option.alias);
      index += separate ? 1 : 0;
      // An unset shell variable must not make a verb act on some default, or take the next option
      // for the value.
      const bool missing =
          separate && (index == arguments.size() || arguments[index].starts_with("--"));
      const bool empty =
          separate ? !missing && arguments[index].empty() : argument == concat(option.name, '=');
      if (missing || (empty && !option.may_be_empty)) {
        throw InvalidValue(concat(option.name, " needs a value, as in ", option.name, ' ',
                                  option.value_name, '.'));
      }
    }
  }
  return arguments.size();
}

/// Whether a shell would take the word for a program to run.
bool names_program(std::string_view word) {
  if (word.find('/') != std::string_view::npos) {
    return !looks_like_url(word);
  }
  const char* folders = std::getenv("PATH");
  return std::ranges::any_of(split(concat(folders != nullptr ? folders : "", ":."), ":"),
                             [word](const std::string& folder) {
                               return ::access(concat(folder, '/', word).c_str(), X_OK) == 0;
                             });
}

std::string advice_to_run(std::string_view word) {
  if (word != "--" && !names_program(word)) {
    return "";
  }
  return concat(" To run a program with its device code cached, use 'syclcache run -- ",
                word == "--" ? "PROGRAM" : word, "'.");
}

const Verb& find_verb(std::span<const Verb> verbs, std::string_view name) {
  std::vector<std::string> names;
  for (const Verb& verb : verbs) {
    if (verb.name == name) {
      return verb;
    }
    names.emplace_back(verb.name);
  }
  const std::string problem = name.empty() ? "a verb is needed."
                                           : concat("there is no verb '", name, "'.",
                                                    did_you_mean(name, names), advice_to_run(name));
  throw InvalidValue(
      concat(problem, " The verbs are ", join(names, ", "), ". See 'syclcache --help'."));
}

void refuse_unknown_options(std::span<const Option> options, Arguments leftovers) {
  const auto unknown = std::find_if(leftovers.begin(), leftovers.end(), looks_like_option);
  if (unknown != leftovers.end()) {
    std::vector<std::string> names;
    for (const Option& option : options) {
      names.emplace_back(option.name);
    }
    // Its value may be a URL with a password.
    const std::string name = unknown->substr(0, unknown->find('='));
    throw InvalidValue(concat("there is no option '", name, "'.", did_you_mean(name, names)));
  }
}

void check_operands(const Verb& verb, Arguments operands) {
  if (operands.empty() && (verb.operands == Operands::One || verb.operands == Operands::Command) &&
      !verb.operand_names.starts_with('[')) {
    throw InvalidValue(verb.operands == Operands::One ? concat(verb.operand_names, " is missing.")
                                                      : "the command to run is missing.");
  }
  const std::size_t most = verb.operands == Operands::None  ? 0
                           : verb.operands == Operands::One ? 1
                                                            : operands.size();
  if (operands.size() > most) {
    throw InvalidValue(concat("the argument '", operands[most], "' is not expected."));
  }
}

/// A URL would become the name of a folder, with its password. --dir is checked as a setting.
void refuse_urls_as_paths(std::span<const Option> options, const Invocation& invocation) {
  for (const Option& option : options) {
    const std::string_view kind = option.value_name;
    if ((kind == "DIR" || kind == "FILE" || kind == "PATH") && option.name != "--dir" &&
        std::ranges::any_of(invocation.values(option.name), looks_like_url)) {
      throw InvalidValue(concat(option.name, " needs a path, not a URL."));
    }
  }
}

/// CLI11 would take the argument after "--name=" for the value.
std::vector<std::string> with_empty_values_apart(std::span<const Option> options,
                                                 Arguments arguments) {
  std::vector<std::string> result;
  for (const std::string& argument : arguments) {
    const auto option = std::find_if(options.begin(), options.end(), [&](const Option& other) {
      return other.may_be_empty && argument == concat(other.name, '=');
    });
    if (option == options.end()) {
      result.push_back(argument);
    } else {
      result.insert(result.end(), {std::string(option->name), ""});
    }
  }
  return result;
}

CommandLine parse_for(const Verb& verb, Arguments arguments) {
  const std::vector<Option> options = options_of(verb);
  const std::size_t end = end_of_options(options, arguments, verb.operands == Operands::Command);
  Invocation invocation =
      parse_options(options, with_empty_values_apart(options, arguments.first(end)));
  if (invocation.has("--help")) {
    return {.text = help_for(verb)};
  }
  refuse_unknown_options(options, invocation.operands);
  refuse_urls_as_paths(options, invocation);
  const Arguments rest =
      arguments.subspan(end < arguments.size() && arguments[end] == "--" ? end + 1 : end);
  invocation.operands.insert(invocation.operands.end(), rest.begin(), rest.end());
  check_operands(verb, invocation.operands);
  return {.verb = &verb, .invocation = std::move(invocation)};
}

} // namespace

std::vector<Option> options_of(const Verb& verb) {
  std::vector<Option> options = verb.options;
  options.push_back({"--dir", "DIR", "The cache's root, instead of the configured one"});
  options.push_back({"--help", "", "Print this help", "-h"});
  return options;
}

std::string usage_of(const Verb& verb) {
  std::string usage = concat("syclcache ", verb.name);
  for (const Option& option : options_of(verb)) {
    if (option.name != "--help") {
      usage += concat(" [", spelling_of(option), ']');
    }
  }
  return concat(usage, verb.operand_names.empty() ? "" : " ", verb.operand_names);
}

std::string help_for(const Verb& verb) {
  Definitions options;
  for (const Option& option : options_of(verb)) {
    options.emplace_back(
        concat(spelling_of(option), option.alias.empty() ? "" : ", ", option.alias), option.help);
  }
  std::string text = concat("Usage: syclcache ", verb.name, " [OPTION...]",
                            verb.operand_names.empty() ? "" : " ", verb.operand_names, "\n\n",
                            verb.summary, ".\n\nOptions:\n", aligned(options), "\nExamples:\n");
  for (const std::string_view example : verb.examples) {
    text += concat("  ", example, '\n');
  }
  return text;
}

std::string general_help(std::span<const Verb> verbs) {
  Definitions summaries;
  for (const Verb& verb : verbs) {
    summaries.emplace_back(verb.name, verb.summary);
  }
  return concat("Usage: syclcache [--dir DIR] VERB [OPTION...]\n"
                "       syclcache --help | --version\n\n"
                "A compiler cache for SYCL, OpenCL and Level Zero device code.\n\nVerbs:\n",
                aligned(summaries),
                "\nExamples:\n  syclcache run -- ./my-program\n  syclcache stats\n\n"
                "'syclcache VERB --help' and 'man syclcache' say more.\n");
}

CommandLine parse_command_line(std::span<const Verb> verbs, std::vector<std::string> arguments) {
  const std::size_t position = end_of_options(options_of({}), arguments, true);
  const auto asks = [&](std::string_view option) {
    return std::count(arguments.data(), arguments.data() + position, option) > 0;
  };
  if (asks("--version")) {
    return {.text = "syclcache " SYCLCACHE_VERSION "\n"};
  }
  const std::string name = position < arguments.size() ? arguments[position] : "";
  if (name == "help" && position + 1 < arguments.size()) {
    return {.text = help_for(find_verb(verbs, arguments[position + 1]))};
  }
  if (name == "help" || (name.empty() && (asks("--help") || asks("-h")))) {
    return {.text = general_help(verbs)};
  }

  const Verb& verb = find_verb(verbs, name);
  arguments.erase(arguments.begin() + static_cast<std::ptrdiff_t>(position));
  try {
    return parse_for(verb, arguments);
  } catch (const InvalidValue& error) {
    throw InvalidValue(concat(error.what(), " Usage: ", usage_of(verb)));
  }
}

} // namespace syclcache::cli
