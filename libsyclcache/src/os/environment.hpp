#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace syclcache::os {

using Environment = std::map<std::string, std::string, std::less<>>;

/// A copy of this process's variables. Those that `wanted` turns down are left out.
Environment current_environment(const std::function<bool(std::string_view name)>& wanted = {});

/// The same for a list that is laid out like `environ`.
Environment parse_environment(char** entries,
                              const std::function<bool(std::string_view name)>& wanted = {});

/// The variable's value. One that is set to nothing counts as not set.
std::optional<std::string> value_of(const Environment& environment, std::string_view name);

/// Whether this is a set-user-ID program or the like, whose variables and files come from someone
/// with fewer rights than it has.
bool runs_with_raised_privileges();

} // namespace syclcache::os
