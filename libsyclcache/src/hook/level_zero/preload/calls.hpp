#pragma once

#include "hook/level_zero/interface.hpp"
#include "hook/wrappers.hpp"
#include "os/system_calls.hpp"

#include <utility>

#include <level_zero/ze_api.h>

// What the hook does in place of each function that it takes over, however the host came by it. The
// argument `next` is the function that the host would have called.

extern "C" [[gnu::visibility("default"), gnu::weak]] bool* syclcache_level_zero_busy();

namespace syclcache::level_zero::preload {

/// Copies the environment and the working folder's name, unless the variables are as they were last
/// time.
void record_driver_start();

/// Returns the latest copy that record_driver_start() has made, or null.
const hook::DriverStart* driver_start();

ze_result_t create_module(decltype(&zeModuleCreate) next, ze_context_handle_t context,
                          ze_device_handle_t device, const ze_module_desc_t* descriptor,
                          ze_module_handle_t* module, ze_module_build_log_handle_t* log);

/// Opens the worker when a loader starts a driver, since dlopen may deadlock later: see
/// symbols.hpp. It also reports the start to `syclcache doctor`, which can then tell a
/// program that creates no module from one whose calls pass us by.
void prepare_worker();

/// Notes that the host may get a function without our wrapper, as when none was left.
void note_unwrapped_function();

/// Returns whether note_unwrapped_function() has been called.
bool has_unwrapped_function();

/// This is CallOrigin::wrap_tables.
bool wrap_tables(const hook::DriverTables& tables);

/// Returns the worker if a module has been created, and otherwise null.
const hook::WorkerFunctions* current_worker();

/// `call` hands a call to a function of the worker. Until a module is created, all handles are the
/// driver's own.
template <auto function>
struct ToWorker;

template <class Next, class... Arguments,
          ze_result_t (*hook::WorkerFunctions::*function)(Next, Arguments...)>
struct ToWorker<function> {
  static ze_result_t call(Next next, Arguments... arguments) {
    const hook::WorkerFunctions* worker = current_worker();
    if (worker == nullptr) {
      return next(arguments...);
    }
    // The worker may create a module now.
    const os::PreservedErrno preserved;
    bool& busy = *syclcache_level_zero_busy();
    const bool was_busy = std::exchange(busy, true);
    const ze_result_t result = (worker->*function)(next, arguments...);
    busy = was_busy;
    return result;
  }
};

template <auto function>
inline constexpr auto to_worker = &ToWorker<function>::call;

/// Replaces a function with its wrapper, if one is left.
template <auto call, class Function>
void wrap(Function& function) {
  if (const Function wrapper = Wrappers<call>::around(function)) {
    function = wrapper;
  } else if (function != nullptr) {
    note_unwrapped_function();
  }
}

/// Wraps the driver's extension functions that take or give a module.
ze_result_t get_extension_function(decltype(&zeDriverGetExtensionFunctionAddress) next,
                                   ze_driver_handle_t driver, const char* name, void** function);

} // namespace syclcache::level_zero::preload
