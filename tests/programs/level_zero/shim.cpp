// A user's own preload. It forces a build flag, and asks the loader's handle for the real function,
// as tracers do.
#include <level_zero/ze_api.h>

#include <cstdio>

#include <dlfcn.h>

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t* desc, ze_module_handle_t* phModule,
                           ze_module_build_log_handle_t* phBuildLog) {
  static const auto next = reinterpret_cast<decltype(&zeModuleCreate)>(
      dlsym(dlopen("libze_loader.so.1", RTLD_NOW), "zeModuleCreate"));
  std::puts("shim called");
  ze_module_desc_t changed = *desc;
  changed.pBuildFlags = "-ze-opt-disable";
  return next(hContext, hDevice, &changed, phModule, phBuildLog);
}
