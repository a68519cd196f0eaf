#pragma once

#include "hook/level_zero/interface.hpp"

#include <level_zero/ze_api.h>

// What the hook does in place of each function that it takes over, however the host came by it. The
// argument `next` is the function that the host would have called.

namespace syclcache::level_zero::preload {

/// Copies the environment and the working folder's name, unless the variables are as they were last
/// time.
void record_driver_start();

/// Returns the latest copy that record_driver_start() has made, or null.
const hook::DriverStart* driver_start();

ze_result_t create_module(decltype(&zeModuleCreate) next, ze_context_handle_t context,
                          ze_device_handle_t device, const ze_module_desc_t* descriptor,
                          ze_module_handle_t* module, ze_module_build_log_handle_t* log);

/// Tells `syclcache doctor`, if that runs the program, that a loader is starting a driver. So it
/// can tell a program that creates no module from one whose calls pass us by.
void report_driver_start();

ze_result_t get_log_string(decltype(&zeModuleBuildLogGetString) next,
                           ze_module_build_log_handle_t log, size_t* size, char* text);

ze_result_t destroy_log(decltype(&zeModuleBuildLogDestroy) next, ze_module_build_log_handle_t log);

} // namespace syclcache::level_zero::preload
