#pragma once

#include "backend/opencl/query.hpp"
#include "intel/selection.hpp"

namespace syclcache::opencl {

/// What the driver does not answer, the device lacks.
DeviceCapabilities capabilities_of(const Dispatch& cl, cl_device_id device);

} // namespace syclcache::opencl
