#pragma once

#include "cli/verb.hpp"

#include <span>

namespace syclcache::cli {

struct CommandLine {
  /// Null if all that was asked for is `text`: help, or the version.
  const Verb* verb = nullptr;
  std::string text;
  /// Its options and operands.
  Invocation invocation;
};

/// `arguments` are without the program's name. Throws InvalidValue, saying what is accepted.
CommandLine parse_command_line(std::span<const Verb> verbs, std::vector<std::string> arguments);

} // namespace syclcache::cli
