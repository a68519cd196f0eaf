#pragma once

#include <level_zero/ze_api.h>

// The Level Zero hook has two parts. The preloaded one is in every process that inherits
// LD_PRELOAD, so it loads under any C library and does nothing at start-up. It opens the worker,
// which holds the cache, when a module is created. This is all that they know of each other.
namespace syclcache::level_zero::hook {

/// What a driver saw when it started. It reads some settings when it is loaded and others when it
/// is initialised, and the host can cause these apart, by starting with Sysman. Never freed.
struct DriverStart {
  /// Like `environ`.
  char** variables;
  /// Empty if it has no name any more.
  const char* working_folder;
  /// The last such moment before this one at which the variables were different, or null.
  const DriverStart* earlier;
};

/// What the preloaded part knows of a call.
struct Origin {
  /// The function that the host would have called.
  decltype(&zeModuleCreate) create_module;
  /// Finds a function of the loader to which `sibling` belongs, or null.
  void* (*find_beside)(const void* sibling, const char* name);
  /// The latest, or null if none was seen.
  const DriverStart* driver_start;
};

struct Worker {
  ze_result_t (*create_module)(const Origin& origin, ze_context_handle_t context,
                               ze_device_handle_t device, const ze_module_desc_t* descriptor,
                               ze_module_handle_t* module, ze_module_build_log_handle_t* log);
  // Each returns whether it has dealt with the call. If not, that is left to the driver.
  bool (*get_log_string)(ze_module_build_log_handle_t log, size_t* size, char* text);
  bool (*destroy_log)(ze_module_build_log_handle_t log);
};

/// The worker's main export, a Worker. The number changes with the structures above, because an
/// upgrade can replace the worker under a process that has preloaded the other part.
inline constexpr char worker_symbol[] = "syclcache_level_zero_worker_1";

/// A function of the worker that tells `syclcache doctor` that a loader is starting a driver
/// through our dlsym. Only under a doctor is the worker opened that early.
inline constexpr char report_start_symbol[] = "syclcache_level_zero_report_start";

} // namespace syclcache::level_zero::hook
