#include "config/settings.hpp"

#include "config/paths.hpp"
#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

using namespace std::chrono_literals;
using os::Environment;

// In the order of their enumerations.
constexpr std::string_view mode_names[] = {"on", "off", "read-only", "rebuild", "require-hit"};
constexpr std::string_view hook_names[] = {"all", "opencl", "level_zero"};
constexpr std::string_view level_names[] = {"trace", "debug", "info", "warning", "error", "off"};

/// The names come in pairs, first no and then yes.
constexpr std::string_view switch_names[] = {"off", "on", "false", "true", "0", "1"};

template <class Choice>
Choice parse_choice(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), to_lower(trim(text)));
  if (found == names.end()) {
    const std::vector<std::string> choices(names.begin(), names.end());
    throw InvalidValue(concat('\'', text, "' is not one of ", join(choices, ", "), '.',
                              did_you_mean(text, choices)));
  }
  return static_cast<Choice>(found - names.begin());
}

/// A name that is misread would silently stay out of the key, so `"NAME"`, `$NAME` and `NAME=value`
/// all stand for NAME.
std::vector<std::string> parse_names(std::string_view text) {
  if (list_has_url(text)) {
    throw InvalidValue("the names of variables are needed, not a URL. Remove it.");
  }
  std::vector<std::string> names = split(text, ":,; \t\r\n\"'[]$");
  for (std::string& name : names) {
    name = name.substr(0, name.find('='));
  }
  std::erase(names, "");
  return names;
}

std::string exact_size(std::uint64_t size) {
  std::string rounded = format_size(size);
  return parse_size(rounded) == size ? rounded : concat(size);
}

std::string exact_duration(os::Duration duration) {
  std::string rounded = format_duration(duration);
  return parse_duration(rounded) == duration ? rounded : concat(duration / 1ms, " ms");
}

std::optional<SettingText> from_variable(const Environment& variables, std::string_view name) {
  const auto value = os::value_of(variables, name);
  return value ? std::optional(SettingText{*value, std::string(name)}) : std::nullopt;
}

std::optional<SettingText> default_dir(const Environment& variables) {
  auto parent = from_variable(variables, "SYCL_CACHE_DIR");
  if (!parent || looks_like_url(parent->text)) {
    parent = xdg_directory(variables, "XDG_CACHE_HOME", ".cache");
  }
  if (parent) {
    parent->text += parent->text.ends_with('/') ? "syclcache" : "/syclcache";
  }
  return parent;
}

std::optional<SettingText> default_log_level(const Environment& variables) {
  if (os::value_of(variables, "SYCL_CACHE_TRACE").value_or("0") == "0") {
    return std::nullopt;
  }
  return SettingText{"info", "SYCL_CACHE_TRACE"};
}

std::optional<SettingText> default_max_size(const Environment& variables) {
  auto size = from_variable(variables, "SYCL_CACHE_MAX_SIZE");
  return size && !is_ambiguous_limit_of_dpcpp(size->text) ? size : std::nullopt;
}

void assign_max_size(Settings& settings, const SettingText& value, const Environment& variables) {
  settings.max_size = parse_size(value.text);
  settings.max_size_file = value.base_directory.empty() ? "" : value.origin;
  const auto user = xdg_directory(variables, "XDG_CONFIG_HOME", ".config");
  using enum LimitSource;
  settings.max_size_source = value.origin == "default"               ? Default
                             : value.origin == "SYCL_CACHE_MAX_SIZE" ? Inherited
                             : value.base_directory.empty()          ? Variable
                             : user && value.origin.starts_with(user->text + "/syclcache/")
                                 ? UserFile
                                 : SiteFile;
}

void assign_ahead(Settings& settings, const SettingText& value, const Environment&) {
  const std::string word = to_lower(trim(value.text));
  if (const auto count = parse_unsigned(word)) {
    settings.ahead = count;
  } else if (word == "on" || word == "true") {
    settings.ahead = any_number_of_workers;
  } else if (word == "off" || word == "false") {
    settings.ahead.reset();
  } else {
    throw InvalidValue(concat('\'', value.text, "' is not on, off or a number of workers."));
  }
}

std::string print_ahead(const Settings& settings) {
  if (!settings.ahead) {
    return "off";
  }
  return *settings.ahead == any_number_of_workers ? "on" : concat(*settings.ahead);
}

template <std::uint64_t Settings::* member>
void assign_size(Settings& settings, const SettingText& value, const Environment&) {
  settings.*member = parse_size(value.text);
}

template <os::Duration Settings::* member, int least_milliseconds>
void assign_duration(Settings& settings, const SettingText& value, const Environment&) {
  const os::Duration duration = parse_duration(value.text);
  if (duration < least_milliseconds * 1ms) {
    throw InvalidValue(
        concat('\'', value.text, "' is too short. Give ", least_milliseconds, "ms or more."));
  }
  settings.*member = duration;
}

constexpr SettingInfo all_settings[] = {
    {.name = "dir",
     .variable = "SYCLCACHE_DIR",
     .meaning = "The cache's root, which is its top folder. It is created when it is first "
                "needed.",
     .default_description = "`$SYCL_CACHE_DIR/syclcache`, else `$XDG_CACHE_HOME/syclcache`, else "
                            "`~/.cache/syclcache`",
     .inherited = default_dir,
     .assign = [](Settings& settings, const SettingText& value,
                  const Environment& variables) { settings.dir = parse_path(value, variables); },
     .print = [](const Settings& settings) { return settings.dir; },
     .fallback_mode = Mode::ReadOnly},
    {.name = "readonly_dirs",
     .variable = "SYCLCACHE_READONLY_DIRS",
     .meaning = "The roots of further caches, separated by `:`. They are searched in order "
                "after `dir`, and never written.",
     .default_description = "none",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment& variables) {
           settings.readonly_dirs = parse_paths(value, variables);
         },
     .print = [](const Settings& settings) { return join(settings.readonly_dirs, ":"); }},
    {.name = "copy_hits",
     .variable = "SYCLCACHE_COPY_HITS",
     .meaning = "With `on` (or `true`, or 1), each hit in a read-only cache is verified and "
                "copied to `dir`, so that later hits avoid a slow or distant disk. A copy "
                "counts as a store, and a failed one is only logged.",
     .default_description = "`off`",
     .default_text = "off",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment&) {
           settings.copy_hits = parse_choice<int>(value.text, switch_names) % 2 == 1;
         },
     .print =
         [](const Settings& settings) { return std::string(settings.copy_hits ? "on" : "off"); },
     .is_switch = true},
    {.name = "parts",
     .variable = "SYCLCACHE_PARTS",
     .meaning =
         "With `on`, only those kernels of a large DPC++ image are compiled that the program "
         "uses, when it first uses them. With `off`, every image is built whole. See "
         "**syclcache-parts**(7).",
     .default_description = "`on`",
     .default_text = "on",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment&) {
           settings.parts = parse_choice<int>(value.text, switch_names) % 2 == 1;
         },
     .print = [](const Settings& settings) { return std::string(settings.parts ? "on" : "off"); },
     .is_switch = true},
    {.name = "ahead",
     .variable = "SYCLCACHE_AHEAD",
     .meaning = "With `on`, idle cores build what a program is likely to ask for next, from its "
                "first miss on. A number allows at most so many workers, and with 0 only the "
                "program's profile is kept. `off` does neither. See **syclcache-ahead**(7).",
     .default_description = "`on`",
     .default_text = "on",
     .assign = assign_ahead,
     .print = print_ahead,
     .is_switch = true},
    {.name = "max_size",
     .variable = "SYCLCACHE_MAX_SIZE",
     .meaning = "The disk space that the cache may use. 0 is no limit. The cache remembers its "
                "limit, so a smaller value does not always lower it: see **limit** in "
                "**syclcache**(1).",
     .default_description = "`$SYCL_CACHE_MAX_SIZE` unless that is a number below 1048576, which "
                            "may mean megabytes; else `8GiB`",
     .default_text = "8GiB",
     .inherited = default_max_size,
     .assign = assign_max_size,
     .print = [](const Settings& settings) { return exact_size(settings.max_size); }},
    {.name = "mode",
     .variable = "SYCLCACHE_MODE",
     .meaning = "`on` looks up and stores. `off` does neither. `read-only` looks up and writes "
                "nothing, not even counters. `rebuild` always builds and replaces the entry. "
                "`require-hit` fails a build that the cache cannot serve.",
     .default_description = "`on`",
     .default_text = "on",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment&) {
           settings.mode = parse_choice<Mode>(value.text, mode_names);
         },
     .print = [](const Settings& settings) { return std::string(name_of(settings.mode)); },
     .fallback_mode = Mode::Off},
    {.name = "hooks",
     .variable = "SYCLCACHE_HOOKS",
     .meaning = "Which hooks are on: `all`, `opencl` or `level_zero`. With `opencl`, nothing is "
                "put in `LD_PRELOAD`. An inherited hook that is off passes every call to the "
                "driver. This does not affect programs that link libsyclcache.",
     .default_description = "`all`",
     .default_text = "all",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment&) {
           settings.hooks = parse_choice<Hooks>(
               value.text == "level-zero" ? "level_zero" : value.text, hook_names);
         },
     .print =
         [](const Settings& settings) {
           return std::string(hook_names[static_cast<int>(settings.hooks)]);
         }},
    {.name = "log",
     .variable = "SYCLCACHE_LOG",
     .meaning = "How much to log. `error` and `warning` report what keeps the cache from working, "
                "`info` adds a line for each hit, miss and store, and `debug` and `trace` add the "
                "key's fields and the leases. `off` is silent.",
     .default_description = "`off`, or `info` if `SYCL_CACHE_TRACE` is set and not 0",
     .default_text = "off",
     .inherited = default_log_level,
     .assign =
         [](Settings& settings, const SettingText& value, const Environment&) {
           settings.log_level =
               parse_choice<log::Level>(value.text == "warn" ? "warning" : value.text, level_names);
         },
     .print =
         [](const Settings& settings) {
           return std::string(level_names[static_cast<int>(settings.log_level)]);
         }},
    {.name = "log_file",
     .variable = "SYCLCACHE_LOG_FILE",
     .meaning = "A file to append the log to. Several processes may share it.",
     .default_description = "standard error",
     .assign =
         [](Settings& settings, const SettingText& value, const Environment& variables) {
           settings.log_file = parse_path(value, variables);
         },
     .print = [](const Settings& settings) { return settings.log_file; }},
    {.name = "min_image_size",
     .variable = "SYCLCACHE_MIN_IMAGE_SIZE",
     .meaning = "A build is not cached if its images together are smaller than this.",
     .default_description = "`$SYCL_CACHE_MIN_DEVICE_IMAGE_SIZE`, else 0",
     .default_text = "0",
     .inherited =
         [](const Environment& all) {
           return from_variable(all, "SYCL_CACHE_MIN_DEVICE_IMAGE_SIZE");
         },
     .assign = assign_size<&Settings::min_image_size>,
     .print = [](const Settings& settings) { return exact_size(settings.min_image_size); }},
    {.name = "max_image_size",
     .variable = "SYCLCACHE_MAX_IMAGE_SIZE",
     .meaning = "A build is not cached if its images together are larger than this. 0 is no "
                "limit.",
     .default_description = "`$SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE` unless that is 1, else `1GiB`",
     .default_text = "1GiB",
     .inherited =
         [](const Environment& all) {
           // `run` sets it to 1, to keep images out of DPC++'s cache.
           auto size = from_variable(all, "SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE");
           return size && size->text == "1" ? std::nullopt : size;
         },
     .assign = assign_size<&Settings::max_image_size>,
     .print = [](const Settings& settings) { return exact_size(settings.max_image_size); }},
    {.name = "key_variables",
     .variable = "SYCLCACHE_KEY_VARIABLES",
     .meaning = "Further variables that change the code that your driver makes, separated by `:`, "
                "`,` or spaces. Their values become part of the key. A name that ends in `*` is "
                "a prefix.",
     .default_description = "none",
     .assign = [](Settings& settings, const SettingText& value,
                  const Environment&) { settings.key_variables = parse_names(value.text); },
     .print = [](const Settings& settings) { return join(settings.key_variables, ":"); },
     .fallback_mode = Mode::Off},
    {.name = "lease_wait",
     .variable = "SYCLCACHE_LEASE_WAIT",
     .meaning = "How long to wait for another process that is building the same code, before "
                "building it too.",
     .default_description = "`30m`",
     .default_text = "30m",
     .assign = assign_duration<&Settings::lease_wait, 0>,
     .print = [](const Settings& settings) { return exact_duration(settings.lease_wait); }},
    {.name = "lease_takeover",
     .variable = "SYCLCACHE_LEASE_TAKEOVER",
     .meaning = "How long a building process may show no sign of life before a waiting one "
                "takes over. A death on the same host is seen at once.",
     .default_description = "`15s`",
     .default_text = "15s",
     .assign = assign_duration<&Settings::lease_takeover, 100>,
     .print = [](const Settings& settings) { return exact_duration(settings.lease_takeover); }},
    {.name = "memory_limit",
     .variable = "SYCLCACHE_MEMORY_LIMIT",
     .meaning = "For programs that link libsyclcache: the size above which a context releases "
                "programs that are not in use. 0 is no limit.",
     .default_description = "`1GiB`",
     .default_text = "1GiB",
     .assign = assign_size<&Settings::memory_limit>,
     .print = [](const Settings& settings) { return exact_size(settings.memory_limit); }},
};

} // namespace

std::string_view name_of(Mode mode) {
  return mode_names[static_cast<int>(mode)];
}

bool is_ambiguous_limit_of_dpcpp(std::string_view text) {
  constexpr std::uint64_t least_in_bytes = std::uint64_t{1} << 20;
  const std::uint64_t number = parse_unsigned(trim(text)).value_or(0);
  return number > 0 && number < least_in_bytes;
}

std::span<const SettingInfo> settings_table() {
  return all_settings;
}

std::optional<SettingText> xdg_directory(const Environment& environment, std::string_view variable,
                                         std::string_view under_home) {
  // The specification has relative paths ignored.
  if (auto set = from_variable(environment, variable); set && set->text.starts_with('/')) {
    return set;
  }
  const auto home = os::value_of(environment, "HOME");
  return home ? std::optional(SettingText{concat(*home, '/', under_home), "default"})
              : std::nullopt;
}

} // namespace syclcache
