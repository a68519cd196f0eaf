#pragma once

#include "os/environment.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/prediction.hpp"

#include <span>

// This header predicts the builds of a DPC++ program from its device images, without running it.
namespace syclcache {

/// Predicts what DPC++'s runtime will ask each destination to build. `images` are all that one
/// process would have loaded, and `environment` is the one that it would run in. For each
/// destination, every image ends up in a build or in an omission. One that cannot be read is
/// omitted as Unpredictable.
Prediction predict_dpcpp(std::span<const FoundImage> images,
                         std::span<const Destination> destinations,
                         const os::Environment& environment);

} // namespace syclcache
