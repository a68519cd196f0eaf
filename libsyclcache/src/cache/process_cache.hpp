#pragma once

#include "cache/cache.hpp"

namespace syclcache {

/// The cache that this process's variables and config files describe. It is made on first use and
/// never destroyed, because hosts build and release programs from static destructors. Its counters
/// are saved at exit.
Cache& process_cache();

} // namespace syclcache
