// The entry points for hosts that are linked to the loader. The dynamic linker binds them to these
// functions instead of the loader's.
#include "hook/level_zero/preload/calls.hpp"
#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/symbols.hpp"
#include "os/system_calls.hpp"

using namespace syclcache;
using namespace syclcache::level_zero::preload;

namespace {

/// A host that tests a weak symbol finds ours even where there is no loader. It is then told what a
/// loader with no driver would tell it.
template <class Function, class... Arguments>
ze_result_t forward(ze_result_t (*call)(Function, Arguments...), const void* caller,
                    const char* name, Arguments... arguments) {
  const os::PreservedErrno preserved;
  const auto next = reinterpret_cast<Function>(displaced_function(caller, name));
  return next != nullptr ? call(next, arguments...) : ZE_RESULT_ERROR_UNINITIALIZED;
}

} // namespace

// The parameters are named as in ze_api.h, which also gives these their visibility.

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t* desc, ze_module_handle_t* phModule,
                           ze_module_build_log_handle_t* phBuildLog) {
  return forward(create_module, __builtin_return_address(0), __func__, hContext, hDevice, desc,
                 phModule, phBuildLog);
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t hModuleBuildLog, size_t* pSize,
                                      char* pBuildLog) {
  return forward(get_log_string, __builtin_return_address(0), __func__, hModuleBuildLog, pSize,
                 pBuildLog);
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t hModuleBuildLog) {
  return forward(destroy_log, __builtin_return_address(0), __func__, hModuleBuildLog);
}
