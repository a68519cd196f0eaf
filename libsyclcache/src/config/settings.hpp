#pragma once

#include "os/clock.hpp"
#include "os/environment.hpp"
#include "os/log.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// This header declares the settings, and the table that describes them.
namespace syclcache {

/// Says whether the cache is read and written. syclcache-settings(5) describes each mode.
enum class Mode { On, Off, ReadOnly, Rebuild, RequireHit };

std::string_view name_of(Mode mode);

inline bool allows_writing(Mode mode) {
  return mode != Mode::Off && mode != Mode::ReadOnly;
}

/// Returns whether a program's own builds are stored in this mode.
inline bool stores_builds(Mode mode) {
  return mode == Mode::On || mode == Mode::Rebuild;
}

/// Says which APIs are intercepted in programs that do not link the library.
enum class Hooks { All, OpenCl, LevelZero };

/// Says where a size limit comes from, with the weakest source first. Stores record these numbers,
/// so do not change them.
enum class LimitSource {
  Default,
  /// The limit comes from DPC++'s variable SYCL_CACHE_MAX_SIZE.
  Inherited,
  SiteFile,
  UserFile,
  Variable,
  /// `syclcache limit` has set the limit in the store itself.
  Fixed,
};

/// Returns whether this value of SYCL_CACHE_MAX_SIZE is too small to be used as a limit. DPC++
/// reads it as bytes, but some of its documentation says megabytes.
bool is_ambiguous_limit_of_dpcpp(std::string_view text);

/// This is the value `on` of the setting `ahead`.
inline constexpr std::uint64_t any_number_of_workers = UINT64_MAX;

/// Holds the value of every setting. The table in settings.cpp gives their meanings and defaults.
/// Paths are absolute.
struct Settings {
  /// This is empty if there is no place for a cache, as when HOME is not set.
  std::string dir;
  std::vector<std::string> readonly_dirs;
  bool copy_hits = false;
  bool parts = true;
  /// This is how many workers may build ahead at once. If it is unset, no profile is kept either.
  std::optional<std::uint64_t> ahead;
  /// This is the limit that this process proposes. The store may keep another: see
  /// store/size_limit.hpp.
  std::uint64_t max_size = 0;
  LimitSource max_size_source = LimitSource::Variable;
  /// This is the path of the config file that set `max_size`, if one did.
  std::string max_size_file;
  Mode mode = Mode::On;
  Hooks hooks = Hooks::All;
  log::Level log_level = log::Level::Off;
  std::string log_file;
  std::uint64_t min_image_size = 0;
  std::uint64_t max_image_size = 0;
  std::vector<std::string> key_variables;
  os::Duration lease_wait{};
  os::Duration lease_takeover{};
  std::uint64_t memory_limit = 0;

  /// Returns whether the setting `hooks` includes this hook.
  bool wants(Hooks hook) const { return hooks == Hooks::All || hooks == hook; }
};

/// Holds a setting's unparsed value, as one source gives it.
struct SettingText {
  std::string text;
  /// Messages show this as the source: "flag", a variable's name, a file's path, or "default".
  std::string origin;
  /// Relative paths start from this directory, which ends in a slash. If it is empty, they start
  /// from the working directory.
  std::string base_directory;
  /// This is set if we expand `$NAME` in a path. In a flag that is the shell's job, and other
  /// programs' variables are taken literally, as those programs take them.
  bool expands = false;
};

/// Describes one setting. Loading, `syclcache config` and the manual all work from one table of
/// these.
struct SettingInfo {
  /// This is the name in a config file.
  std::string_view name;
  std::string_view variable;
  /// The manual shows this and `default_description`. Both are Markdown.
  std::string_view meaning;
  std::string_view default_description;

  std::string_view default_text;
  /// Returns a default that other programs' variables supply. It is null for most settings.
  std::optional<SettingText> (*inherited)(const os::Environment&);
  /// Parses the text into the settings. Throws InvalidValue, and changes nothing, if the text is
  /// invalid.
  void (*assign)(Settings&, const SettingText&, const os::Environment&);
  /// Returns the value in effect, in a form that `assign` accepts.
  std::string (*print)(const Settings&);
  /// Programs are restricted to this mode while the setting's strongest value is invalid. It is not
  /// `On` where using the next source's value could store code in the wrong place, or serve what
  /// the user has ruled out.
  Mode fallback_mode = Mode::On;
  /// This is set if a config file may give it `true` or `false`.
  bool is_switch = false;
};

std::span<const SettingInfo> settings_table();

/// Returns the directory that an XDG variable such as XDG_CACHE_HOME names, or else `under_home`
/// below HOME.
std::optional<SettingText> xdg_directory(const os::Environment& environment,
                                         std::string_view variable, std::string_view under_home);

} // namespace syclcache
