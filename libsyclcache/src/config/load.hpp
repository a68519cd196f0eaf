#pragma once

#include "config/settings.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace syclcache {

/// Values by setting name, spelt as they would be in a variable.
using SettingValues = std::map<std::string, std::string, std::less<>>;

struct Configuration {
  Settings settings;
  /// Where each value came from, in the order of settings_table().
  std::vector<std::string> origins;
  /// The config files that count, whether they exist or not; the first one wins.
  std::vector<std::string> files;
  /// Values, lines and files that could not be used, each with cause and remedy. The next source
  /// was taken instead, so a host program can always go on, though perhaps in a lesser mode.
  std::vector<std::string> errors;
  /// Whether one of the errors may concern `dir`, `max_size` or `mode`, on which upkeep depends.
  bool may_mislead_upkeep = false;
  /// Names that mean nothing to this version, and values that are hardly meant as they are read.
  std::vector<std::string> warnings;
  /// Whether the mode is not the configured one, but a bad setting's `fallback_mode`.
  bool has_fallback_mode = false;
};

/// Takes each setting from the first that has it: flag, variable, the user's file, the system's
/// file, default. Root is kept out of the homes of other users: see ForeignHomes. A path may name
/// any variable, so pass them all.
Configuration load_configuration(const os::Environment& inherited, const SettingValues& flags = {});

} // namespace syclcache
