#pragma once

#include "config/settings.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

// This header combines flags, environment variables and config files into the settings in effect.
namespace syclcache {

/// Maps the names of settings to values, which are spelt as in an environment variable.
using SettingValues = std::map<std::string, std::string, std::less<>>;

/// Holds the settings, where each came from, and the problems that were found while loading them.
struct Configuration {
  Settings settings;
  /// This says where each value came from, in the order of settings_table().
  std::vector<std::string> origins;
  /// These are the config files that were looked for, whether or not they exist. An earlier file
  /// overrides a later one.
  std::vector<std::string> files;
  /// These describe values, lines and files that could not be used, each with its cause and remedy.
  /// The next source was taken instead, so a host program can always go on, though perhaps in a
  /// more restricted mode.
  std::vector<std::string> errors;
  /// This is set if an error may concern `dir`, `max_size` or `mode`. Maintenance could then work
  /// on the wrong cache or to the wrong limit.
  bool errors_affect_maintenance = false;
  /// These describe unknown names, and values that probably do not mean what their author intended.
  std::vector<std::string> warnings;
  /// This is set if the configured mode was replaced by the `fallback_mode` of an invalid setting.
  bool has_fallback_mode = false;
};

/// Takes each setting from the first source that has it: flag, variable, the user's file, the
/// system's file, default. A path may refer to any variable, so pass the whole environment.
///
/// If root has inherited another user's variables, as under `sudo -E`, that user's folders are not
/// used.
Configuration load_configuration(const os::Environment& inherited, const SettingValues& flags = {});

} // namespace syclcache
