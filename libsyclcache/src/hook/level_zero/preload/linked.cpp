// The entry points for hosts that are linked to the loader. The dynamic linker binds them to these
// functions instead of the loader's.
#include "hook/level_zero/preload/calls.hpp"
#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/symbols.hpp"
#include "os/system_calls.hpp"

using namespace syclcache;
using namespace syclcache::level_zero::preload;

namespace {

using Worker = level_zero::hook::WorkerFunctions;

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
  return forward(to_worker<&Worker::get_log_string>, __builtin_return_address(0), __func__,
                 hModuleBuildLog, pSize, pBuildLog);
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t hModuleBuildLog) {
  return forward(to_worker<&Worker::destroy_log>, __builtin_return_address(0), __func__,
                 hModuleBuildLog);
}

ze_result_t zeModuleDestroy(ze_module_handle_t hModule) {
  return forward(to_worker<&Worker::destroy_module>, __builtin_return_address(0), __func__,
                 hModule);
}

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t* desc,
                           ze_kernel_handle_t* phKernel) {
  return forward(to_worker<&Worker::create_kernel>, __builtin_return_address(0), __func__, hModule,
                 desc, phKernel);
}

ze_result_t zeModuleGetKernelNames(ze_module_handle_t hModule, uint32_t* pCount,
                                   const char** pNames) {
  return forward(to_worker<&Worker::get_kernel_names>, __builtin_return_address(0), __func__,
                 hModule, pCount, pNames);
}

ze_result_t zeModuleGetProperties(ze_module_handle_t hModule,
                                  ze_module_properties_t* pModuleProperties) {
  return forward(to_worker<&Worker::get_properties>, __builtin_return_address(0), __func__, hModule,
                 pModuleProperties);
}

ze_result_t zeModuleGetNativeBinary(ze_module_handle_t hModule, size_t* pSize,
                                    uint8_t* pModuleNativeBinary) {
  return forward(to_worker<&Worker::get_native_binary>, __builtin_return_address(0), __func__,
                 hModule, pSize, pModuleNativeBinary);
}

ze_result_t zeModuleGetGlobalPointer(ze_module_handle_t hModule, const char* pGlobalName,
                                     size_t* pSize, void** pptr) {
  return forward(to_worker<&Worker::get_global_pointer>, __builtin_return_address(0), __func__,
                 hModule, pGlobalName, pSize, pptr);
}

ze_result_t zeModuleGetFunctionPointer(ze_module_handle_t hModule, const char* pFunctionName,
                                       void** pfnFunction) {
  return forward(to_worker<&Worker::get_function_pointer>, __builtin_return_address(0), __func__,
                 hModule, pFunctionName, pfnFunction);
}

ze_result_t zeModuleDynamicLink(uint32_t numModules, ze_module_handle_t* phModules,
                                ze_module_build_log_handle_t* phLinkLog) {
  return forward(to_worker<&Worker::dynamic_link>, __builtin_return_address(0), __func__,
                 numModules, phModules, phLinkLog);
}

ze_result_t zeModuleInspectLinkageExt(ze_linkage_inspection_ext_desc_t* pInspectDesc,
                                      uint32_t numModules, ze_module_handle_t* phModules,
                                      ze_module_build_log_handle_t* phLog) {
  return forward(to_worker<&Worker::inspect_linkage>, __builtin_return_address(0), __func__,
                 pInspectDesc, numModules, phModules, phLog);
}

ze_result_t zetModuleGetDebugInfo(zet_module_handle_t hModule,
                                  zet_module_debug_info_format_t format, size_t* pSize,
                                  uint8_t* pDebugInfo) {
  return forward(to_worker<&Worker::get_debug_info>, __builtin_return_address(0), __func__, hModule,
                 format, pSize, pDebugInfo);
}

ze_result_t zelLoaderTranslateHandle(zel_handle_type_t handleType, void* handleIn,
                                     void** handleOut) {
  return forward(to_worker<&Worker::translate_handle>, __builtin_return_address(0), __func__,
                 handleType, handleIn, handleOut);
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t hDriver, const char* name,
                                                void** ppFunctionAddress) {
  return forward(get_extension_function, __builtin_return_address(0), __func__, hDriver, name,
                 ppFunctionAddress);
}
