#pragma once

#include "backend/opencl/query.hpp"
#include "cache/cache.hpp"
#include "intel/foreign_binary.hpp"
#include "intel/quirks.hpp"
#include "intel/selection.hpp"

// Identifies OpenCL devices and their drivers.

namespace syclcache::opencl {

/// Returns the device that a sub-device is a part of, or null for a root device.
cl_device_id parent_of(const Dispatch& cl, cl_device_id device);

/// Returns the profile of a device. The driver is asked once for each root device, and the answer
/// lasts as long as the process. A sub-device runs its parent's code, and so shares its profile.
/// Throws std::runtime_error if the driver does not say what the device is.
const DeviceProfile& profile_of(const Dispatch& cl, cl_device_id device);

/// Does as profile_of(), but returns null if the driver does not say what the device is.
const DeviceProfile* find_profile(const Dispatch& cl, cl_device_id device);

/// Returns the quirks of the device's driver, which are those of an unknown driver if it does not
/// say what the device is.
const DriverQuirks& quirks_of(const Dispatch& cl, cl_device_id device);

/// Returns what decides the fate of a binary on the device. It costs far less than the profile.
GpuDriver gpu_driver_of(const Dispatch& cl, cl_device_id device);

inline constexpr char unidentified_device_reason[] = "the driver does not say what the device is";

/// Asks the driver what the device can run. A feature about which it does not answer counts as
/// missing.
DeviceCapabilities capabilities_of(const Dispatch& cl, cl_device_id device);

} // namespace syclcache::opencl
