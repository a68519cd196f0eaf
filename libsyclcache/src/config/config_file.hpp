#pragma once

#include <functional>
#include <map>
#include <string>

namespace syclcache {

/// Values by setting name, spelt as they would be in a variable.
using SettingValues = std::map<std::string, std::string, std::less<>>;

/// The values in a TOML file; none if there is no such file. A list's items are joined by ':'.
/// Throws if the file cannot be read or parsed.
SettingValues read_config_file(const std::string& path);

} // namespace syclcache
