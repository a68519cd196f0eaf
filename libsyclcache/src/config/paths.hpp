#pragma once

#include "config/settings.hpp"

// These functions parse paths as people write them: relative, with ~, and with variables.
namespace syclcache {

/// Returns an absolute path, so that the cache stays where it is when the host program changes its
/// directory. An empty text stays empty. Throws InvalidValue, for example for a URL or an unset
/// variable.
std::string parse_path(const SettingText& value, const os::Environment& variables);

/// Parses a list of paths that are separated by ':', each as parse_path() does.
std::vector<std::string> parse_paths(const SettingText& value, const os::Environment& variables);

/// Returns whether the text refers to a variable, as `$NAME` or `${NAME}`.
bool names_variable(std::string_view text);

/// Returns what a `SYCLCACHE_` variable must hold in order to name exactly this path.
std::string escaped_path(std::string_view path);

} // namespace syclcache
