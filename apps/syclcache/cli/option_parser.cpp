#include "cli/command_line.hpp"

// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

namespace syclcache::cli {

Invocation parse_options(std::span<const Option> options, std::span<const std::string> arguments) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  for (const Option& option : options) {
    std::string names = concat(option.name, option.alias.empty() ? "" : ",", option.alias);
    if (option.value_name.empty()) {
      // Otherwise --repair=no would count as given.
      parser.add_flag(std::move(names))->disable_flag_override();
    } else {
      parser.add_option(std::move(names))->type_name(std::string(option.value_name))->take_all();
    }
  }
  try {
    // CLI11 takes them from the back.
    parser.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    throw InvalidValue(concat(error.what(), '.'));
  }

  Invocation invocation{.operands = parser.remaining()};
  for (const Option& option : options) {
    const CLI::Option* parsed = parser.get_option(std::string(option.name));
    if (parsed->count() > 0) {
      invocation.options.emplace(option.name, parsed->results());
    }
  }
  return invocation;
}

} // namespace syclcache::cli
