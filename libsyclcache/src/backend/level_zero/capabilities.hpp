#pragma once

#include "backend/level_zero/functions.hpp"
#include "backend/loader.hpp"
#include "intel/selection.hpp"

namespace syclcache::level_zero {

/// Throws std::runtime_error if the driver does not answer.
DeviceCapabilities capabilities_of(const Loader& loader, const Functions& ze,
                                   ze_device_handle_t device);

} // namespace syclcache::level_zero
