#pragma once

#include "config/settings.hpp"

namespace syclcache {

/// Returns whether the cache has room for a guess, which must not evict anything. A cache that has
/// been in use for long is always full. So if need be this first removes earlier guesses, and then
/// entries that nobody has used for a week. It may be called from any thread. Throws
/// std::runtime_error.
bool make_room_for_guesses(const Settings& settings);

} // namespace syclcache
