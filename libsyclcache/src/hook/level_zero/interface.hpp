#pragma once

#include <level_zero/ze_api.h>

// The Level Zero hook has two parts. The preloaded one is in every process that inherits
// LD_PRELOAD, so it loads under any C library and does nothing at start-up. It opens the worker,
// which holds the cache, when a module is created. This is all that they know of each other.
namespace syclcache::level_zero::hook {

/// The environment that a driver saw when it started. It reads some settings when it is loaded and
/// others when it is initialised, and a host can cause these at different times by starting with
/// Sysman, Level Zero's management API. The structure is never freed.
struct DriverStart {
  /// A copy of `environ`.
  char** variables;
  /// The working folder's path, which is empty if the folder has no name any more.
  const char* working_folder;
  /// The last such moment before this one at which the variables were different, or null.
  const DriverStart* earlier;
};

/// What the preloaded part knows about a call of zeModuleCreate.
struct CallOrigin {
  /// The function that the host would have called.
  decltype(&zeModuleCreate) create_module;
  /// Finds a function of the loader to which `sibling` belongs, or null.
  void* (*find_beside)(const void* sibling, const char* name);
  /// The latest start of a driver, or null if none was seen.
  const DriverStart* driver_start;
};

/// The functions that the worker offers to the preloaded part.
struct WorkerFunctions {
  ze_result_t (*create_module)(const CallOrigin& origin, ze_context_handle_t context,
                               ze_device_handle_t device, const ze_module_desc_t* descriptor,
                               ze_module_handle_t* module, ze_module_build_log_handle_t* log);
  // Each returns whether it has dealt with the call. If not, that is left to the driver.
  bool (*get_log_string)(ze_module_build_log_handle_t log, size_t* size, char* text);
  bool (*destroy_log)(ze_module_build_log_handle_t log);
};

/// The name under which the worker exports its WorkerFunctions. The number changes with the
/// structures above, because an upgrade can replace the worker under a process that has preloaded
/// the other part.
inline constexpr char worker_symbol[] = "syclcache_level_zero_worker_1";

/// A function of the worker that tells `syclcache doctor` that a loader is starting a driver
/// through our dlsym. Only under a doctor is the worker opened that early.
inline constexpr char report_start_symbol[] = "syclcache_level_zero_report_start";

} // namespace syclcache::level_zero::hook
