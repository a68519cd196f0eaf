#pragma once

#include "config/config_file.hpp"
#include "config/settings.hpp"

#include <string>
#include <vector>

namespace syclcache {

struct Configuration {
  Settings settings;
  /// Where each value came from, in the order of settings_table().
  std::vector<std::string> origins;
  /// The config files that count, whether they exist or not; the first one wins.
  std::vector<std::string> files;
  /// Values and files that could not be used, each with cause and remedy. The next source in line
  /// was taken instead, so a host program can always go on.
  std::vector<std::string> errors;
  /// Names that mean nothing to this version, and values that are hardly meant as they are read.
  std::vector<std::string> warnings;
};

/// Takes each setting from the first that has it: flag, variable, the user's file, the system's
/// file, default. Root is kept out of the homes of other users: see ForeignHomes.
Configuration load_configuration(const os::Environment& inherited, const SettingValues& flags = {});

/// Whether load_configuration() looks at this variable.
bool is_configuration_variable(std::string_view name);

} // namespace syclcache
