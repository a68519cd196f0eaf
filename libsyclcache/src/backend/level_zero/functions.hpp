#pragma once

#include <level_zero/loader/ze_loader.h>
#include <level_zero/ze_api.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace syclcache::level_zero {

/// All that the backend calls. Nothing links against the loader, which need not be installed.
struct Functions {
  decltype(&zeDriverGet) get_drivers;
  decltype(&zeDriverGetProperties) get_driver_properties;
  decltype(&zeDriverGetExtensionFunctionAddress) get_extension_function;
  decltype(&zeDeviceGet) get_devices;
  decltype(&zeDeviceGetSubDevices) get_sub_devices;
  decltype(&zeDeviceGetProperties) get_device_properties;
  decltype(&zeModuleCreate) create_module;
  decltype(&zeModuleDestroy) destroy_module;
  decltype(&zeModuleGetNativeBinary) get_native_binary;
  decltype(&zeModuleBuildLogGetString) get_log_string;
  decltype(&zeModuleBuildLogDestroy) destroy_log;
  /// Null with an early loader, or with none.
  decltype(&zelLoaderTranslateHandle) translate_handle;
};

/// `find` is like dlsym. Throws std::runtime_error if a function is missing.
Functions find_functions(const std::function<void*(const char* name)>& find);

/// Takes a function that lists handles, and its arguments up to the count. Empty if it fails.
template <class Handle, class Function, class... Arguments>
std::vector<Handle> list(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  if (function(arguments..., &count, nullptr) != ZE_RESULT_SUCCESS || count == 0) {
    return {};
  }
  std::vector<Handle> handles(count);
  const bool listed = function(arguments..., &count, handles.data()) == ZE_RESULT_SUCCESS;
  handles.resize(listed ? std::min<std::size_t>(count, handles.size()) : 0);
  return handles;
}

/// "Level Zero error 0x70000004".
std::string describe(ze_result_t result);

/// Throws std::runtime_error unless the call succeeded.
void check(ze_result_t result, const char* what);

} // namespace syclcache::level_zero
