#pragma once

#include "backend/backend.hpp"
#include "cache/cache.hpp"
#include "intel/foreign_binary.hpp"
#include "intel/selection.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <level_zero/loader/ze_loader.h>
#include <level_zero/ze_api.h>

// The Level Zero functions that syclcache calls, and what they tell about a device.

namespace syclcache::level_zero {

/// The loader's functions. They are looked up at run time, since the loader need not be installed.
struct Functions {
  decltype(&zeDriverGet) get_drivers;
  decltype(&zeDriverGetProperties) get_driver_properties;
  decltype(&zeDriverGetExtensionFunctionAddress) get_extension_function;
  decltype(&zeDeviceGet) get_devices;
  decltype(&zeDeviceGetSubDevices) get_sub_devices;
  decltype(&zeDeviceGetProperties) get_device_properties;
  decltype(&zeDeviceGetComputeProperties) get_compute_properties;
  decltype(&zeDeviceGetImageProperties) get_image_properties;
  decltype(&zeDeviceGetModuleProperties) get_module_properties;
  decltype(&zeModuleCreate) create_module;
  decltype(&zeModuleDestroy) destroy_module;
  decltype(&zeModuleGetNativeBinary) get_native_binary;
  decltype(&zeModuleBuildLogGetString) get_log_string;
  decltype(&zeModuleBuildLogDestroy) destroy_log;
  /// This one is null with an early loader, or with none.
  decltype(&zelLoaderTranslateHandle) translate_handle;
};

/// Looks up all functions through `find`, which is like dlsym. Throws std::runtime_error if one is
/// missing.
Functions find_functions(const std::function<void*(const char* name)>& find);

/// Calls a function that lists handles, given its arguments up to the count. Returns an empty list
/// if it fails.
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

/// Returns text such as "Level Zero error 0x70000004".
std::string describe(ze_result_t result);

/// Throws std::runtime_error unless the call succeeded.
void check(ze_result_t result, const char* what);

/// What the driver says a device is. Profiles are remembered under it.
struct Hardware {
  /// The handle alone does not identify a device: a host may unload the driver, and meet the
  /// address again later.
  ze_device_handle_t handle;
  bool is_intel_gpu;
  std::uint32_t pci_id;
  std::uint32_t ip_version;
  std::string name;

  bool operator==(const Hardware&) const = default;
};

/// Asks the driver what the device is. Throws if it does not answer.
Hardware hardware_of(const Functions& ze, ze_device_handle_t device);

/// Returns whether the handle is known to be no device or sub-device of any driver. The handle is
/// not dereferenced.
bool is_foreign(const Functions& ze, ze_device_handle_t device);

/// Returns the device's profile, which lasts as long as the process. Equal GPUs and their
/// sub-devices have equal profiles, and a device that is not an Intel GPU has one that says why it
/// is not cached. The host must have initialised the driver. Throws if the driver does not answer.
const DeviceProfile& profile_of(const Functions& ze, ze_device_handle_t device);

/// Returns what decides the fate of a binary on the device. It costs far less than the profile.
/// Throws std::runtime_error if the driver does not answer.
const GpuDriver& gpu_driver_of(const Functions& ze, ze_device_handle_t device);

/// Asks the driver what the device can run. Throws std::runtime_error if it does not answer.
DeviceCapabilities capabilities_of(const Functions& ze, ze_device_handle_t device);

} // namespace syclcache::level_zero
