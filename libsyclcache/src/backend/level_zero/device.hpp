#pragma once

#include "backend/level_zero/functions.hpp"
#include "cache/cache.hpp"

namespace syclcache::level_zero {

struct Hardware {
  /// Not enough by itself: a host may unload the driver, and meet the address again later.
  ze_device_handle_t handle;
  bool is_intel_gpu;
  std::uint32_t pci_id;
  std::uint32_t ip_version;
  std::string name;

  bool operator==(const Hardware&) const = default;
};

/// Throws if the driver does not answer.
Hardware hardware_of(const Functions& ze, ze_device_handle_t device);

/// Whether the handle is known to be no device or sub-device of any driver. It is not followed.
bool is_foreign(const Functions& ze, ze_device_handle_t device);

/// The answer lasts as long as the process. Equal GPUs and their sub-devices have equal profiles,
/// and a device that is not an Intel GPU has one that says why it is not cached. The host must have
/// initialised the driver: this does not. Throws if the driver does not answer.
const DeviceProfile& profile_of(const Functions& ze, ze_device_handle_t device);

} // namespace syclcache::level_zero
