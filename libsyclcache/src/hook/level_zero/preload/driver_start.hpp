#pragma once

#include "hook/level_zero/interface.hpp"

namespace syclcache::level_zero::preload {

/// Copies the environment and the working folder's name. Only the first call counts.
void record_driver_start();

/// Null before that.
const hook::DriverStart* driver_start();

} // namespace syclcache::level_zero::preload
