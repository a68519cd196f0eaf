#pragma once

#include <level_zero/loader/ze_loader.h>
#include <level_zero/ze_api.h>
#include <level_zero/ze_ddi.h>
#include <level_zero/zet_api.h>
#include <level_zero/zet_ddi.h>

// The Level Zero hook has two parts. The preloaded one is in every process that inherits
// LD_PRELOAD, so it loads under any C library and does nothing at start-up. It opens the worker,
// which holds the cache, when a driver is started. This is all that they know of each other.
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

/// A driver's own tables of the functions that take a module or a log.
struct DriverTables {
  ze_driver_dditable_t& driver;
  ze_module_dditable_t& module;
  ze_module_build_log_dditable_t& log;
  ze_kernel_dditable_t& kernel;
  zet_module_dditable_t& tools_module;
};

/// What the preloaded part knows about a call of zeModuleCreate.
struct CallOrigin {
  /// The function that the host would have called.
  decltype(&zeModuleCreate) create_module;
  /// Finds a function of the loader to which `sibling` belongs, or null.
  void* (*find_beside)(const void* sibling, const char* name);
  /// The latest start of a driver, or null if none was seen.
  const DriverStart* driver_start;
  /// Whether the host has been given any function of the loader without our wrapper around it.
  bool has_unwrapped_function;
  /// Wraps the functions in the tables, unless that has been done. Returns whether all are wrapped.
  bool (*wrap_tables)(const DriverTables& tables);
};

/// Two extension functions of Intel's GPU driver, which no header of the loader declares.
using GetModuleDevice = ze_result_t (*)(ze_module_handle_t, ze_device_handle_t*);
using GetKernelModule = ze_result_t (*)(ze_kernel_handle_t, ze_module_handle_t*);

template <class Function>
struct TakingNext;

template <class... Arguments>
struct TakingNext<ze_result_t (*)(Arguments...)> {
  using Type = ze_result_t (*)(ze_result_t (*next)(Arguments...), Arguments...);
};

/// The type of a function that stands in for one of the API's. Its first argument is the function
/// that the host would have called.
template <class Function>
using Replacement = typename TakingNext<Function>::Type;

/// The functions that the worker offers to the preloaded part.
struct WorkerFunctions {
  ze_result_t (*create_module)(const CallOrigin& origin, ze_context_handle_t context,
                               ze_device_handle_t device, const ze_module_desc_t* descriptor,
                               ze_module_handle_t* module, ze_module_build_log_handle_t* log);

  // The host may hold modules and logs that the driver does not know, so every call that takes one
  // is here.
  Replacement<decltype(&zeModuleBuildLogGetString)> get_log_string;
  Replacement<decltype(&zeModuleBuildLogDestroy)> destroy_log;
  Replacement<decltype(&zeModuleDestroy)> destroy_module;
  Replacement<decltype(&zeKernelCreate)> create_kernel;
  Replacement<decltype(&zeModuleGetKernelNames)> get_kernel_names;
  Replacement<decltype(&zeModuleGetProperties)> get_properties;
  Replacement<decltype(&zeModuleGetNativeBinary)> get_native_binary;
  Replacement<decltype(&zeModuleGetGlobalPointer)> get_global_pointer;
  Replacement<decltype(&zeModuleGetFunctionPointer)> get_function_pointer;
  Replacement<decltype(&zeModuleDynamicLink)> dynamic_link;
  Replacement<decltype(&zeModuleInspectLinkageExt)> inspect_linkage;
  Replacement<decltype(&zetModuleGetDebugInfo)> get_debug_info;
  Replacement<decltype(&zelLoaderTranslateHandle)> translate_handle;
  Replacement<GetModuleDevice> get_module_device;
  Replacement<GetKernelModule> get_kernel_module;
};

/// The name under which the worker exports its WorkerFunctions. The number changes with the
/// structures above, because an upgrade can replace the worker under a process that has preloaded
/// the other part.
inline constexpr char worker_symbol[] = "syclcache_level_zero_worker_3";

/// A function of the worker that tells `syclcache doctor` that a loader is starting a driver
/// through our dlsym.
inline constexpr char report_start_symbol[] = "syclcache_level_zero_report_start";

} // namespace syclcache::level_zero::hook
