#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// This header reads environment variables into a map that can be passed around and changed.
namespace syclcache::os {

using Environment = std::map<std::string, std::string, std::less<>>;

/// Returns a copy of this process's variables. If `wanted` is given, only those that it accepts are
/// copied.
Environment current_environment(const std::function<bool(std::string_view name)>& wanted = {});

/// Does the same as current_environment() for an array that is laid out like `environ`.
Environment parse_environment(char** entries,
                              const std::function<bool(std::string_view name)>& wanted = {});

/// Returns the variable's value, or nothing if it is unset or empty.
std::optional<std::string> value_of(const Environment& environment, std::string_view name);

/// Returns whether this process is set-user-ID or otherwise privileged, so that its variables and
/// files come from someone with fewer rights than it has.
bool runs_with_raised_privileges();

} // namespace syclcache::os
