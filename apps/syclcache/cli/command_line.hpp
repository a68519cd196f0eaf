#pragma once

#include "cli/verb.hpp"

#include <span>

// These functions parse the command line, and write the help, from the table of verbs.
namespace syclcache::cli {

/// Returns the verb's own options, followed by those that every verb has.
std::vector<Option> options_of(const Verb& verb);

/// Returns a line such as "syclcache show [--json] [--dir DIR] KEY".
std::string usage_of(const Verb& verb);

std::string help_for(const Verb& verb);
std::string general_help(std::span<const Verb> verbs);

/// CommandLine is a verb to run, or else a text to print.
struct CommandLine {
  /// The verb, or null if the user asked only for `text`: help, or the version.
  const Verb* verb = nullptr;
  std::string text;
  /// The verb's options and operands.
  Invocation invocation;
};

/// Parses the arguments that follow the program's name. Throws InvalidValue, whose message says
/// what is accepted.
CommandLine parse_command_line(std::span<const Verb> verbs, std::vector<std::string> arguments);

/// Parses one verb's arguments with CLI11, in option_parser.cpp. Whatever is neither an option nor
/// an option's value becomes an operand. Throws InvalidValue.
Invocation parse_options(std::span<const Option> options, std::span<const std::string> arguments);

} // namespace syclcache::cli
