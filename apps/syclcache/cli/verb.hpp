#pragma once

#include "config/load.hpp"
#include "config/units.hpp"
#include "os/text.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// These types describe a verb of the command, such as `list`, and one call of it.
namespace syclcache::cli {

/// ExitStatus is the status with which the command ends.
enum class ExitStatus {
  Done = 0,
  /// Damage was found, or a part of the work failed.
  Failed = 1,
  /// The usage was wrong, or the input unusable. A verb may throw InvalidValue or UnusableRoot
  /// instead.
  Unusable = 2,
  // These two have the values that a shell gives them.
  CannotExecute = 126,
  NotFound = 127,
};

/// Option describes one option, for the parser, the help and the completions.
struct Option {
  /// The name with its dashes, such as "--limit".
  std::string_view name;
  /// What the help calls the value. It is empty for a flag, which has none.
  std::string_view value_name;
  std::string_view help;
  /// Another spelling, such as "-j".
  std::string_view alias;
  /// Whether the value is free text that means something even when it is empty.
  bool may_be_empty = false;
};

inline constexpr Option json_option{"--json", "", "Print one JSON object"};

/// Invocation holds what the user asked of a verb.
struct Invocation {
  /// The options that were given, by Option::name, each with its values in order.
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::vector<std::string> operands;
  os::Environment environment;
  /// The configuration, with --dir applied.
  Configuration configuration;

  const Settings& settings() const { return configuration.settings; }
  bool has(std::string_view option) const { return options.contains(option); }
  bool wants_json() const { return has(json_option.name); }

  std::vector<std::string> values(std::string_view option) const {
    const auto found = options.find(option);
    return found == options.end() ? std::vector<std::string>() : found->second;
  }

  /// Returns the option's last value, or nothing if it was not given.
  std::optional<std::string> value(std::string_view option) const {
    const std::vector<std::string> all = values(option);
    return all.empty() ? std::nullopt : std::optional(all.back());
  }

  /// Returns the last value as `parse` reads it. If that throws InvalidValue, the option's name is
  /// added to the message.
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

/// Operands says how many arguments a verb takes besides its options.
enum class Operands {
  None,
  One,
  /// Any number, or none.
  Any,
  /// A program and its arguments. The verb's own options end where it starts.
  Command,
};

/// BadConfiguration says how errors in the configuration are treated before the verb runs.
enum class BadConfiguration {
  Refuse,
  /// Refuses only errors that could make the verb act on the wrong cache or limit. A bad setting
  /// that maintenance does not use must not stop it.
  RefuseIfMisleading,
  Warn,
  LeaveToVerb,
};

/// PendingEntries says how long the verb first waits for entries that background processes are
/// storing, for programs that may have ended. A verb that only shows the cache must not hang on a
/// busy one.
enum class PendingEntries { Ignore, WaitBriefly, Wait };

/// Verb describes one verb: its help, its options, and the function that performs it.
struct Verb {
  std::string_view name;
  /// One line for the help.
  std::string_view summary;
  /// The verb's own options. Every verb has --dir and --help besides.
  std::vector<Option> options;
  Operands operands = Operands::None;
  /// The operands as the usage line shows them, such as "KEY". Brackets around a command make it
  /// optional.
  std::string_view operand_names;
  /// Whole command lines for the help.
  std::vector<std::string_view> examples;
  BadConfiguration bad_configuration = BadConfiguration::Refuse;
  PendingEntries pending_entries = PendingEntries::Ignore;
  ExitStatus (*action)(const Invocation&) = nullptr;
};

} // namespace syclcache::cli
