#pragma once

#include "backend/settings_watch.hpp"
#include "cache/device_profile.hpp"
#include "intel/quirks.hpp"

#include <string>

// The part of a device's profile that is found in the same way on both APIs: the files and the
// settings of its driver.

namespace syclcache {

/// Fills in the device id, the architecture and the `intel_gpu_*` target. Either number may be 0.
void describe_intel_gpu(DeviceIdentity& identity, std::uint32_t ip_version, std::uint32_t pci_id);

/// Adds to a device's identity the files and the settings of its driver. `driver_code` is any
/// address in the driver's library.
DeviceProfile complete_profile(DeviceIdentity identity, const DriverQuirks& quirks,
                               const void* driver_code, bool takes_spirv);

/// Makes this process fetch binaries from the driver itself, without a helper. It is for the helper
/// and other processes whose purpose is to get binaries. Call it before the first build.
void keep_write_backs_in_process();

} // namespace syclcache
