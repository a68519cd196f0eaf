// When it is preloaded after the hook, this library adds two extension functions that Intel's GPU
// driver has gained since the version that the tests run. They know only the driver's own handles.
#include <level_zero/ze_api.h>

#include <map>
#include <string_view>

#include <dlfcn.h>

namespace {

std::map<ze_kernel_handle_t, ze_module_handle_t> modules;
std::map<ze_module_handle_t, ze_device_handle_t> devices;

template <auto& owners, class Handle, class Owner>
ze_result_t get_owner(Handle handle, Owner* owner) {
  const auto found = owners.find(handle);
  *owner = found != owners.end() ? found->second : nullptr;
  return found != owners.end() ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

#define NEXT(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

} // namespace

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t* desc, ze_module_handle_t* phModule,
                           ze_module_build_log_handle_t* phBuildLog) {
  const ze_result_t result = NEXT(zeModuleCreate)(hContext, hDevice, desc, phModule, phBuildLog);
  devices[*phModule] = hDevice;
  return result;
}

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t* desc,
                           ze_kernel_handle_t* phKernel) {
  const ze_result_t result = NEXT(zeKernelCreate)(hModule, desc, phKernel);
  modules[*phKernel] = hModule;
  return result;
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t hDriver, const char* name,
                                                void** ppFunctionAddress) {
  if (std::string_view(name) == "zeKernelGetModuleHandleExt") {
    *ppFunctionAddress =
        reinterpret_cast<void*>(get_owner<modules, ze_kernel_handle_t, ze_module_handle_t>);
  } else if (std::string_view(name) == "zeModuleGetDeviceHandleExt") {
    *ppFunctionAddress =
        reinterpret_cast<void*>(get_owner<devices, ze_module_handle_t, ze_device_handle_t>);
  } else {
    return NEXT(zeDriverGetExtensionFunctionAddress)(hDriver, name, ppFunctionAddress);
  }
  return ZE_RESULT_SUCCESS;
}
