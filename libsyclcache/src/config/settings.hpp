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

namespace syclcache {

enum class Mode { On, Off, ReadOnly, Rebuild, RequireHit };

std::string_view name_of(Mode mode);

inline bool allows_writing(Mode mode) {
  return mode != Mode::Off && mode != Mode::ReadOnly;
}

/// Whether a program's own builds are stored.
inline bool stores_builds(Mode mode) {
  return mode == Mode::On || mode == Mode::Rebuild;
}

/// Which hooks are on.
enum class Hooks { All, OpenCl, LevelZero };

/// Where a size limit comes from, with the weakest source first. The numbers are in stores' files.
enum class LimitSource {
  Default,
  /// DPC++'s variable SYCL_CACHE_MAX_SIZE.
  Inherited,
  SiteFile,
  UserFile,
  Variable,
  /// The verb `limit` has set it for the cache itself.
  Fixed,
};

/// Whether this value of SYCL_CACHE_MAX_SIZE is too small to be used as a limit. DPC++ reads it as
/// bytes, but some of its documentation says megabytes.
bool is_ambiguous_limit_of_dpcpp(std::string_view text);

/// What each member means, and its default, is in the table in settings.cpp. Paths are absolute.
struct Settings {
  /// Empty if there is no place for a cache, as when HOME is not set.
  std::string dir;
  std::vector<std::string> readonly_dirs;
  bool copy_hits = false;
  /// What this process proposes. A store has the last word: see store/size_limit.hpp.
  std::uint64_t max_size = 0;
  LimitSource max_size_source = LimitSource::Variable;
  /// The path of the config file, if that is its source.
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

  /// Whether the setting `hooks` includes this one.
  bool wants(Hooks hook) const { return hooks == Hooks::All || hooks == hook; }
};

/// A setting's value as one source gives it.
struct SettingText {
  std::string text;
  /// For people: "flag", a variable's name, a file's path, or "default".
  std::string origin;
  /// What a relative path starts from, with a slash at the end; empty for the working directory.
  std::string base_directory;
  /// Whether `$NAME` in a path is ours to expand. In a flag it is the shell's, and other programs
  /// take their variables as they are.
  bool expands = false;
};

/// A row of the one table from which loading, `syclcache config` and the manual are made.
struct SettingInfo {
  /// As a config file spells it.
  std::string_view name;
  std::string_view variable;
  /// Markdown, for the manual.
  std::string_view meaning;
  std::string_view default_description;

  std::string_view default_text;
  /// Where other programs' variables supply the default; null for most.
  std::optional<SettingText> (*inherited)(const os::Environment&);
  /// Throws InvalidValue and changes nothing if the text is not acceptable.
  void (*assign)(Settings&, const SettingText&, const os::Environment&);
  /// The value in effect, in a form that `assign` accepts.
  std::string (*print)(const Settings&);
  /// The most that programs may do while the value that counts is bad. It is less than `On` where
  /// the next source's value could store code in the wrong place, or serve what the user has ruled
  /// out.
  Mode fallback_mode = Mode::On;
};

std::span<const SettingInfo> settings_table();

/// A variable of the XDG base directory specification, or its default under HOME.
std::optional<SettingText> xdg_directory(const os::Environment& environment,
                                         std::string_view variable, std::string_view under_home);

} // namespace syclcache
