#pragma once

#include "config/settings.hpp"

// Paths as people write them: relative, with ~, and with variables.
namespace syclcache {

/// Returns an absolute path, so that the cache stays where it is when the host changes its
/// directory. An empty text stays empty. Throws InvalidValue, as for a URL or an unset variable.
std::string parse_path(const SettingText& value, const os::Environment& variables);

/// The same for a list that ':' separates.
std::vector<std::string> parse_paths(const SettingText& value, const os::Environment& variables);

/// Whether the text has something such as `$NAME` in it.
bool names_variable(std::string_view text);

/// Returns what a `SYCLCACHE_` variable must hold in order to name exactly this path.
std::string escaped_path(std::string_view path);

} // namespace syclcache
