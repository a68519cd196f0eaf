#include "config/load.hpp"

#include "config/config_file.hpp"
#include "config/foreign_homes.hpp"
#include "config/paths.hpp"
#include "os/spelling.hpp"
#include "os/text.hpp"
#include "os/urls.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

struct Source {
  std::string path;
  std::vector<ConfigLine> lines;
};

/// What one source says about a setting.
struct Candidate {
  SettingText value;
  /// For messages: the origin, with the number of the line if it is a file.
  std::string place;
  /// Whether it is a line that cannot be read, which has been reported already.
  bool is_unreadable = false;
};

/// A setting that has kept programs from the configured mode, and the source that is to blame.
struct Fallback {
  const SettingInfo* setting;
  std::string origin;
};

std::vector<std::string> config_file_paths(const os::Environment& environment) {
  const std::string folders = os::value_of(environment, "XDG_CONFIG_DIRS").value_or("");
  // Splitting a URL would make a path of its credentials.
  std::vector<std::string> paths = split(list_has_url(folders) ? "" : folders, ":");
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

bool steers_upkeep(std::string_view setting) {
  return setting == "dir" || setting == "max_size" || setting == "mode";
}

void report_lines(const Source& file, Configuration& result) {
  const auto names = column(&SettingInfo::name);
  std::map<std::string_view, std::size_t> first_numbers;
  for (const ConfigLine& line : file.lines) {
    const std::string place = concat(file.path, ':', line.number, ": ");
    if (!line.problem.empty()) {
      result.errors.push_back(place + line.problem);
      result.may_mislead_upkeep |=
          steers_upkeep(line.name) || std::ranges::count(names, line.name) == 0;
    } else if (std::ranges::count(names, line.name) == 0) {
      const std::string suggestion = did_you_mean(line.name, names);
      result.warnings.push_back(
          concat(place, "there is no setting '", line.name, "'.",
                 suggestion.empty() ? " 'syclcache config' lists them." : suggestion));
    } else if (const auto [first, is_new] = first_numbers.emplace(line.name, line.number);
               !is_new) {
      result.warnings.push_back(concat(place, line.name, " is set in line ", first->second,
                                       " too, and the last one counts. Remove the other."));
    }
  }
}

Source read_source(const std::string& path, Configuration& result) {
  try {
    Source file{path, read_config_file(path)};
    report_lines(file, result);
    return file;
  } catch (const std::system_error& error) {
    // A service or `sudo -u` often keeps a HOME that it may not enter.
    if (error.code() == std::errc::permission_denied) {
      result.warnings.emplace_back(error.what());
      return {path};
    }
    result.errors.emplace_back(error.what());
  } catch (const std::runtime_error& error) {
    result.errors.emplace_back(error.what());
  }
  result.may_mislead_upkeep = true;
  // For all that we know, the file turns the cache off.
  return {path, {{.name = "mode", .problem = result.errors.back()}}};
}

void warn_of_unknown_variables(const os::Environment& environment,
                               std::vector<std::string>& warnings) {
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

/// What every source says about one setting, the strongest first.
std::vector<Candidate> candidates(const SettingInfo& setting, const os::Environment& environment,
                                  const SettingValues& flags, const std::vector<Source>& files) {
  std::vector<Candidate> found;
  const auto add = [&found](const SettingText& value) { found.push_back({value, value.origin}); };
  if (const auto flag = flags.find(setting.name); flag != flags.end()) {
    add({flag->second, "flag"});
  }
  if (const auto value = os::value_of(environment, setting.variable)) {
    add({.text = *value, .origin = std::string(setting.variable), .expands = true});
  }
  for (const Source& file : files) {
    const std::string folder = file.path.substr(0, file.path.rfind('/') + 1);
    for (std::size_t index = file.lines.size(); index-- > 0;) {
      if (const ConfigLine& line = file.lines[index]; line.name == setting.name) {
        found.push_back({{line.value, file.path, folder, true},
                         concat(file.path, ':', line.number),
                         !line.problem.empty()});
      }
    }
  }
  if (const auto value =
          setting.inherited != nullptr ? setting.inherited(environment) : std::nullopt) {
    add(*value);
  }
  add({std::string(setting.default_text), "default"});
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

/// The same for the paths of one setting, which a user's other variables may have led anywhere.
void check_expanded_places(const SettingInfo& setting, const Settings& settings,
                           const ForeignHomes& homes) {
  for (const std::string& path : split(setting.print(settings), ":")) {
    if (path.starts_with('/') && !(setting.name == "dir" && belongs_to_a_user(path))) {
      homes.keep_out_of_any_users_folder(path);
    }
  }
}

/// Takes the first value that can be used. Returns the origin of the first that was bad before it.
std::optional<std::string> choose_value(const SettingInfo& setting,
                                        std::span<const Candidate> values,
                                        const os::Environment& environment,
                                        const ForeignHomes& homes, Configuration& result) {
  std::optional<std::string> bad_origin;
  for (const auto& [value, place, is_unreadable] : values) {
    bool is_understood = false;
    try {
      if (!is_unreadable) {
        Settings changed = result.settings;
        setting.assign(changed, value, environment);
        is_understood = true;
        check_places(changed, homes);
        if (value.expands && names_variable(value.text)) {
          check_expanded_places(setting, changed, homes);
        }
        result.settings = std::move(changed);
        result.origins.push_back(value.origin);
        break;
      }
    } catch (const std::runtime_error& error) {
      // A login with no scheme before it can be recognised only as a whole value.
      const bool is_quoted =
          std::string_view(error.what()).find(trim(value.text)) != std::string_view::npos;
      result.errors.push_back(concat(setting.name, " (from ", place, "): ",
                                     is_quoted && looks_like_url(value.text)
                                         ? "it takes no URL. Give that to 'syclcache pull'."
                                         : error.what()));
      result.may_mislead_upkeep |= steers_upkeep(setting.name);
    }
    // A place that root is kept out of was another user's choice, and says nothing of root's
    // wishes.
    if (!is_understood && !bad_origin) {
      bad_origin = value.origin;
    }
  }
  return bad_origin;
}

void fall_back(const Fallback& fallback, Configuration& result) {
  const Mode lesser = fallback.setting->fallback_mode;
  Mode& mode = result.settings.mode;
  if (lesser == Mode::Off ? mode == Mode::Off : lesser == Mode::On || !stores_builds(mode)) {
    return;
  }
  // The mode `rebuild` loads nothing, and must not begin to.
  mode = mode == Mode::Rebuild ? Mode::Off : lesser;
  result.has_fallback_mode = true;
  const auto table = settings_table();
  result.origins[std::ranges::find(table, "mode", &SettingInfo::name) - table.begin()] =
      fallback.origin;
  result.warnings.push_back(concat("the mode is ", name_of(mode), " while ", fallback.setting->name,
                                   " (from ", fallback.origin, ") cannot be used. Correct that."));
}

} // namespace

Configuration load_configuration(const os::Environment& inherited, const SettingValues& flags) {
  const ForeignHomes homes(inherited);
  const os::Environment environment = homes.removed_from(inherited);
  Configuration result{.files = config_file_paths(environment)};
  std::vector<Source> files;
  files.reserve(result.files.size());
  for (const std::string& path : result.files) {
    files.push_back(read_source(path, result));
  }
  warn_of_unknown_variables(environment, result.warnings);

  std::vector<Fallback> fallbacks;
  for (const SettingInfo& setting : settings_table()) {
    const std::vector<Candidate> values = candidates(setting, environment, flags, files);
    if (auto bad_origin = choose_value(setting, values, environment, homes, result)) {
      fallbacks.push_back({&setting, std::move(*bad_origin)});
    }
  }
  for (const Fallback& fallback : fallbacks) {
    fall_back(fallback, result);
  }
  for (std::vector<std::string>* messages : {&result.errors, &result.warnings}) {
    std::ranges::transform(*messages, messages->begin(), without_credentials);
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

} // namespace syclcache
