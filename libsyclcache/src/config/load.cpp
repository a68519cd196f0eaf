#include "config/load.hpp"

#include "config/foreign_homes.hpp"
#include "os/spelling.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

struct Source {
  std::string path;
  SettingValues values;
};

std::vector<std::string> config_file_paths(const os::Environment& environment) {
  std::vector<std::string> paths =
      split(os::value_of(environment, "XDG_CONFIG_DIRS").value_or(""), ":");
  std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
  if (const auto user = xdg_directory(environment, "XDG_CONFIG_HOME", ".config")) {
    paths.insert(paths.begin(), user->text);
  }
  paths.emplace_back("/etc");
  for (std::string& path : paths) {
    path += "/syclcache/config.toml";
  }
  return paths;
}

std::vector<std::string> column(std::string_view SettingInfo::* member) {
  std::vector<std::string> names;
  for (const SettingInfo& setting : settings_table()) {
    names.emplace_back(setting.*member);
  }
  return names;
}

void warn_of_unknown_names(const os::Environment& environment, const std::vector<Source>& files,
                           std::vector<std::string>& warnings) {
  const auto names = column(&SettingInfo::name);
  for (const Source& file : files) {
    for (const auto& [name, value] : file.values) {
      if (std::count(names.begin(), names.end(), name) == 0) {
        warnings.push_back(
            concat(file.path, ": there is no setting '", name, "'.", did_you_mean(name, names)));
      }
    }
  }
  // Scripts have variables of their own with our prefix, so only near misses are reported.
  const auto variables = column(&SettingInfo::variable);
  for (const auto& [name, value] : environment) {
    if (name.starts_with("SYCLCACHE_") &&
        std::count(variables.begin(), variables.end(), name) == 0) {
      if (const std::string suggestion = did_you_mean(name, variables); !suggestion.empty()) {
        warnings.push_back(concat("the variable ", name, " is not a setting.", suggestion));
      }
    }
  }
}

/// A path in a file that starts with a variable names a folder beside the file, which few mean.
void warn_of_unexpanded_variable(const SettingInfo& setting, const SettingText& value,
                                 Configuration& result) {
  if (value.base_directory.empty()) {
    return;
  }
  for (const std::string& item : split(value.text, ":")) {
    // Lists of names drop the sign.
    if (trim(item).starts_with('$') &&
        setting.print(result.settings).find('$') != std::string::npos) {
      result.warnings.push_back(
          concat(value.origin, ": variables are not expanded, so ", setting.name, " has '",
                 trim(item), "' beside that file. Give a full path, or start it with ~/."));
    }
  }
}

/// What every source says about one setting, the strongest first.
std::vector<SettingText> candidates(const SettingInfo& setting, const os::Environment& environment,
                                    const SettingValues& flags, const std::vector<Source>& files) {
  std::vector<SettingText> found;
  if (const auto flag = flags.find(setting.name); flag != flags.end()) {
    found.push_back({flag->second, "flag"});
  }
  if (const auto value = os::value_of(environment, setting.variable)) {
    found.push_back({*value, std::string(setting.variable)});
  }
  for (const Source& file : files) {
    if (const auto value = file.values.find(setting.name); value != file.values.end()) {
      found.push_back({value->second, file.path, file.path.substr(0, file.path.rfind('/') + 1)});
    }
  }
  if (auto value = setting.inherited != nullptr ? setting.inherited(environment) : std::nullopt) {
    found.push_back(std::move(*value));
  }
  found.push_back({std::string(setting.default_text), "default"});
  return found;
}

/// Throws InvalidValue if root would write to another user's home, or take code from there.
void check_places(const Settings& settings, const ForeignHomes& homes) {
  // Root may tend a user's cache. Programs refuse it, as they do any root of somebody else's.
  if (!homes.empty() && !belongs_to_a_user(settings.dir)) {
    homes.keep_out(settings.dir);
  }
  for (const std::string& root : settings.readonly_dirs) {
    homes.keep_out(root);
  }
  homes.keep_out(settings.log_file);
}

} // namespace

Configuration load_configuration(const os::Environment& inherited, const SettingValues& flags) {
  const ForeignHomes homes(inherited);
  const os::Environment environment = homes.removed_from(inherited);
  Configuration result{.files = config_file_paths(environment)};
  std::vector<Source> files;
  for (const std::string& path : result.files) {
    try {
      files.push_back({path, read_config_file(path)});
    } catch (const std::system_error& error) {
      // A service or `sudo -u` often keeps a HOME that it may not enter.
      const bool forbidden = error.code() == std::errc::permission_denied;
      (forbidden ? result.warnings : result.errors).emplace_back(error.what());
    } catch (const std::runtime_error& error) {
      result.errors.emplace_back(error.what());
    }
  }
  warn_of_unknown_names(environment, files, result.warnings);

  for (const SettingInfo& setting : settings_table()) {
    for (const SettingText& value : candidates(setting, environment, flags, files)) {
      try {
        Settings changed = result.settings;
        setting.assign(changed, value, environment);
        check_places(changed, homes);
        result.settings = std::move(changed);
        result.origins.push_back(value.origin);
        warn_of_unexpanded_variable(setting, value, result);
        break;
      } catch (const std::runtime_error& error) {
        result.errors.push_back(concat(setting.name, " (from ", value.origin, "): ", error.what()));
      }
    }
  }
  if (const auto size = os::value_of(environment, "SYCL_CACHE_MAX_SIZE");
      size && is_ambiguous_limit_of_dpcpp(*size)) {
    result.warnings.push_back(concat("SYCL_CACHE_MAX_SIZE=", trim(*size), " is ",
                                     format_size(parse_size(*size)),
                                     " to DPC++, which reads it as bytes and not as megabytes. "
                                     "syclcache does not use it. Give the size in bytes."));
  }
  return result;
}

bool is_configuration_variable(std::string_view name) {
  return name.starts_with("SYCLCACHE_") || name.starts_with("SYCL_CACHE_") ||
         name.starts_with("XDG_") || name == "HOME";
}

} // namespace syclcache
