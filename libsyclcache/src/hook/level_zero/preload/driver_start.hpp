#pragma once

#include "hook/level_zero/interface.hpp"

namespace syclcache::level_zero::preload {

/// Copies the environment and the working folder's name, unless the variables are as last time.
void record_driver_start();

/// The latest copy, or null.
const hook::DriverStart* driver_start();

} // namespace syclcache::level_zero::preload
