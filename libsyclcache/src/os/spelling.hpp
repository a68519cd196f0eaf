#pragma once

#include <span>
#include <string>
#include <string_view>

namespace syclcache {

/// " Did you mean 'X'?" for the name nearest to a misspelt word, or nothing if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string> names);

} // namespace syclcache
