#pragma once

#include "backend/level_zero/functions.hpp"
#include "runtime/cache.hpp"

namespace syclcache::level_zero {

/// The answer lasts as long as the process. Equal GPUs and their sub-devices have equal profiles,
/// and a device that is not an Intel GPU has one that says why it is not cached. The host must have
/// initialised the driver: this does not. Throws if the driver does not answer.
const DeviceProfile& profile_of(const Functions& ze, ze_device_handle_t device);

} // namespace syclcache::level_zero
