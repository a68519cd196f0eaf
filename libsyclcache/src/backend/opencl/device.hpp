#pragma once

#include "backend/opencl/query.hpp"
#include "cache/cache.hpp"
#include "intel/code_settings.hpp"

namespace syclcache::opencl {

struct DeviceFacts {
  DriverFamily family = DriverFamily::Other;
  DeviceProfile profile;
};

/// Null for a root device.
cl_device_id parent_of(const Dispatch& cl, cl_device_id device);

/// The driver is asked once for each root device, and the answer lasts as long as the process. A
/// sub-device runs its parent's code, and so shares its facts.
const DeviceFacts& facts_of(const Dispatch& cl, cl_device_id device);

} // namespace syclcache::opencl
