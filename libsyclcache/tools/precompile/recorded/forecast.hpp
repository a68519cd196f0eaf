#pragma once

#include "os/environment.hpp"
#include "precompile/demand.hpp"

#include <span>
#include <string>

namespace syclcache {

/// What the programs whose builds are recorded in the cache at `root` will ask of the destinations.
/// Nothing is written there. Throws UnusableRoot.
Forecast forecast_recorded(const std::string& root, std::span<const Destination> destinations,
                           const os::Environment& environment);

} // namespace syclcache
