#pragma once

#include "config/load.hpp"
#include "config/units.hpp"
#include "os/text.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache::cli {

enum class ExitStatus {
  Done = 0,
  /// Damage was found, or a part of the work failed.
  Failed = 1,
  /// Wrong usage or unusable input. A verb may throw InvalidValue or UnusableRoot instead.
  Unusable = 2,
  // As a shell has them.
  CannotExecute = 126,
  NotFound = 127,
};

struct Option {
  /// With its dashes: "--limit".
  std::string_view name;
  /// What the help calls its value. Empty for a flag, which has none.
  std::string_view value_name;
  std::string_view help;
  /// Another spelling, such as "-j".
  std::string_view alias;
  /// Whether the value is free text that means something even when it is empty.
  bool may_be_empty = false;
};

inline constexpr Option json_option{"--json", "", "Print one JSON object"};

/// What the user asked of a verb.
struct Invocation {
  /// The options that were given, by Option::name, each with its values in order.
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::vector<std::string> operands;
  os::Environment environment;
  /// With --dir applied.
  Configuration configuration;

  const Settings& settings() const { return configuration.settings; }
  bool has(std::string_view option) const { return options.contains(option); }
  bool wants_json() const { return has(json_option.name); }

  std::vector<std::string> values(std::string_view option) const {
    const auto found = options.find(option);
    return found == options.end() ? std::vector<std::string>() : found->second;
  }

  /// The last one given.
  std::optional<std::string> value(std::string_view option) const {
    const std::vector<std::string> all = values(option);
    return all.empty() ? std::nullopt : std::optional(all.back());
  }

  /// The value as `parse` reads it. If that throws InvalidValue, the message gets the option's
  /// name.
  template <class Result>
  std::optional<Result> parsed(std::string_view option, Result (*parse)(std::string_view)) const {
    try {
      const auto text = value(option);
      return text ? std::optional(parse(*text)) : std::nullopt;
    } catch (const InvalidValue& error) {
      throw InvalidValue(concat(option, ": ", error.what()));
    }
  }
};

enum class Operands {
  None,
  One,
  /// Any number, or none.
  Any,
  /// A program and its arguments. The verb's own options end where it starts.
  Command,
};

/// What happens to errors in the configuration before the verb runs.
enum class BadConfiguration {
  Refuse,
  /// For upkeep, which a bad setting that it does not use must not stop.
  RefuseIfMisleading,
  Warn,
  LeaveToVerb,
};

/// How long the verb first waits for entries that other processes are storing for programs that
/// may have ended. A verb that only shows the cache must not hang on a busy one.
enum class PendingEntries { Ignore, WaitBriefly, Wait };

struct Verb {
  std::string_view name;
  /// One line.
  std::string_view summary;
  /// Every verb has --dir and --help besides.
  std::vector<Option> options;
  Operands operands = Operands::None;
  /// As the usage line shows them: "KEY". Brackets around a command make it optional.
  std::string_view operand_names;
  /// Whole command lines.
  std::vector<std::string_view> examples;
  BadConfiguration bad_configuration = BadConfiguration::Refuse;
  PendingEntries pending_entries = PendingEntries::Ignore;
  ExitStatus (*action)(const Invocation&) = nullptr;
};

} // namespace syclcache::cli
