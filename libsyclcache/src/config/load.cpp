#include "config/load.hpp"

#include "config/config_file.hpp"
#include "config/paths.hpp"
#include "config/units.hpp"
#include "os/directory.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string>
#include <system_error>
#include <vector>

#include <unistd.h>

namespace syclcache {
namespace {

/// Lists the folders of other users that root's variables name as its own, as they do under `sudo
/// -E`. What root creates there locks that user out, and what it reads there could make it run that
/// user's code. The list is empty unless this process is root.
class ForeignHomes {
public:
  explicit ForeignHomes(const os::Environment& environment);

  bool empty() const { return folders_.empty(); }

  /// Returns the variables without those folders, and with root's own home in place of such a HOME.
  /// USER and LOGNAME then name root too.
  os::Environment removed_from(os::Environment environment) const;

  /// Throws InvalidValue if the path lies in one of them, or leads there through links.
  void keep_out(const std::string& path) const;

  /// Throws InvalidValue if the path lies in a folder of any user but root. It does nothing if the
  /// list is empty.
  void keep_out_of_any_users_folder(const std::string& path) const;

private:
  const std::string* home_of(const std::string& path) const;

  std::vector<std::string> folders_;
};

/// Returns the real path of the longest part that exists, which is where the rest would be created.
std::string existing_part_of(std::string path) {
  char resolved[PATH_MAX];
  while (::realpath(path.c_str(), resolved) == nullptr) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos || slash == 0) {
      return slash == 0 || ::realpath(".", resolved) == nullptr ? "/" : resolved;
    }
    path.resize(slash);
  }
  return resolved;
}

bool lies_in(const std::string& path, std::string_view folder) {
  return concat(path, '/').starts_with(
      concat(folder.substr(0, folder.find_last_not_of('/') + 1), '/'));
}

/// Returns root's home. It reads /etc/passwd itself, because asking the name service could open a
/// socket.
std::string home_of_root() {
  try {
    constexpr std::size_t max_size = std::size_t{64} << 20;
    for (const std::string& line :
         split(os::read_file("/etc/passwd", max_size).value_or(""), "\n")) {
      // The home comes between the last two colons.
      const std::string fields = line.substr(0, line.rfind(':'));
      const std::string home = fields.substr(fields.rfind(':') + 1);
      if (line.starts_with("root:") && home.starts_with('/')) {
        return home;
      }
    }
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the usual place will do
  }
  return "/root";
}

[[noreturn]] void refuse_place(const std::string& path, const std::string& folder) {
  throw InvalidValue(concat("root does not use ", path, ", because ", folder,
                            " is another user's. Choose a place of root's own, or run as that "
                            "user."));
}

/// Returns whether the path exists and belongs to a user other than root.
bool belongs_to_a_user(const std::string& path) {
  try {
    const auto status = os::status_of(path);
    return status && os::is_ordinary_user(status->owner);
  } catch (const std::system_error&) {
    return false;
  }
}

ForeignHomes::ForeignHomes(const os::Environment& environment) {
  if (::geteuid() != 0) {
    return;
  }
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"}) {
    for (std::string& folder : split(os::value_of(environment, name).value_or(""), ":")) {
      // A container may have a volume of any owner as root's home, or inside it.
      if (belongs_to_a_user(existing_part_of(folder)) && !lies_in(folder, home_of_root())) {
        folders_.push_back(std::move(folder));
      }
    }
  }
}

const std::string* ForeignHomes::home_of(const std::string& path) const {
  for (const std::string& folder : folders_) {
    if (!path.empty() &&
        (lies_in(path, folder) || (belongs_to_a_user(folder) &&
                                   lies_in(existing_part_of(path), existing_part_of(folder))))) {
      return &folder;
    }
  }
  return nullptr;
}

os::Environment ForeignHomes::removed_from(os::Environment environment) const {
  if (folders_.empty()) {
    return environment;
  }
  const auto is_foreign = [this](const std::string& path) { return home_of(path) != nullptr; };
  if (is_foreign(os::value_of(environment, "HOME").value_or(""))) {
    environment["HOME"] = home_of_root();
  }
  environment["USER"] = environment["LOGNAME"] = "root";
  for (const char* name : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "SYCL_CACHE_DIR"}) {
    if (is_foreign(os::value_of(environment, name).value_or(""))) {
      environment.erase(name);
    }
  }
  std::vector<std::string> folders = split(environment["XDG_CONFIG_DIRS"], ":");
  std::erase_if(folders, is_foreign);
  environment["XDG_CONFIG_DIRS"] = join(folders, ":");
  return environment;
}

void ForeignHomes::keep_out(const std::string& path) const {
  if (const std::string* home = home_of(path)) {
    refuse_place(path, *home);
  }
}

void ForeignHomes::keep_out_of_any_users_folder(const std::string& path) const {
  if (empty() || lies_in(path, home_of_root())) {
    return;
  }
  if (const std::string folder = existing_part_of(path); belongs_to_a_user(folder)) {
    refuse_place(path, folder);
  }
}

struct ParsedConfigFile {
  std::string path;
  std::vector<ConfigLine> lines;
};

/// Holds the value that one source gives for a setting.
struct SettingCandidate {
  SettingText value;
  /// Messages show this: the origin, with the line number if it is a file.
  std::string place;
  /// This is set for a line that cannot be parsed, which has been reported already.
  bool is_unreadable = false;
};

/// Names an invalid setting that may restrict the mode, and the source of its value.
struct ModeFallback {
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

bool affects_maintenance(std::string_view setting) {
  return setting == "dir" || setting == "max_size" || setting == "mode";
}

void report_lines(const ParsedConfigFile& file, Configuration& result) {
  const auto names = column(&SettingInfo::name);
  std::map<std::string_view, std::size_t> first_numbers;
  for (const ConfigLine& line : file.lines) {
    const std::string place = concat(file.path, ':', line.number, ": ");
    if (!line.problem.empty()) {
      result.errors.push_back(place + line.problem);
      result.errors_affect_maintenance |=
          affects_maintenance(line.name) || std::ranges::count(names, line.name) == 0;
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

ParsedConfigFile read_source(const std::string& path, Configuration& result) {
  try {
    ParsedConfigFile file{path, read_config_file(path)};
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
  result.errors_affect_maintenance = true;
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

/// Returns every source's value for one setting, the strongest first.
std::vector<SettingCandidate> candidates(const SettingInfo& setting,
                                         const os::Environment& environment,
                                         const SettingValues& flags,
                                         const std::vector<ParsedConfigFile>& files) {
  std::vector<SettingCandidate> found;
  const auto add = [&found](const SettingText& value) { found.push_back({value, value.origin}); };
  if (const auto flag = flags.find(setting.name); flag != flags.end()) {
    add({flag->second, "flag"});
  }
  if (const auto value = os::value_of(environment, setting.variable)) {
    add({.text = *value, .origin = std::string(setting.variable), .expands = true});
  }
  for (const ParsedConfigFile& file : files) {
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

/// Throws InvalidValue if one of the setting's paths lies in any user's folder. The user's other
/// variables may have led it anywhere.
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
                                        std::span<const SettingCandidate> values,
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
      result.errors_affect_maintenance |= affects_maintenance(setting.name);
    }
    // A place that root is kept out of was another user's choice, and says nothing of root's
    // wishes.
    if (!is_understood && !bad_origin) {
      bad_origin = value.origin;
    }
  }
  return bad_origin;
}

void fall_back(const ModeFallback& fallback, Configuration& result) {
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
  std::vector<ParsedConfigFile> files;
  files.reserve(result.files.size());
  for (const std::string& path : result.files) {
    files.push_back(read_source(path, result));
  }
  warn_of_unknown_variables(environment, result.warnings);

  std::vector<ModeFallback> fallbacks;
  for (const SettingInfo& setting : settings_table()) {
    const std::vector<SettingCandidate> values = candidates(setting, environment, flags, files);
    if (auto bad_origin = choose_value(setting, values, environment, homes, result)) {
      fallbacks.push_back({&setting, std::move(*bad_origin)});
    }
  }
  for (const ModeFallback& fallback : fallbacks) {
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
