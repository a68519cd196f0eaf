#pragma once

#include "os/environment.hpp"
#include "precompile/demand.hpp"
#include "precompile/files/found_image.hpp"

#include <span>

namespace syclcache {

/// What DPC++'s runtime is going to ask each destination to build. `images` are all that one
/// process would have loaded, and `environment` is the one it would run in. For each destination,
/// every image is in a demand or an omission; one that cannot be read is Unpredictable.
Forecast forecast_dpcpp(std::span<const FoundImage> images,
                        std::span<const Destination> destinations,
                        const os::Environment& environment);

} // namespace syclcache
