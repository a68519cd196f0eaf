#pragma once

#include "backend/opencl/query.hpp"
#include "key/request.hpp"

// Whether a launch may have work-groups of uneven size is not part of the code on Intel's GPU
// driver. A link inherits the permission from its objects. A program of binaries takes it only from
// the options that are recorded in the binary, and that of a link has none of its objects'.
namespace syclcache::opencl {

/// Whether the request gives an executable that allows uneven work-groups, on a driver that may
/// forget this when it loads the binary.
bool forgets_uneven_groups(const Dispatch& cl, cl_device_id device, const BuildRequest& request);

/// Tells that driver to allow them, for a program of binaries that has not been built yet. Nothing
/// is compiled. Returns whether the driver has taken note.
bool allow_uneven_groups(const Dispatch& cl, cl_program program, cl_device_id device);

} // namespace syclcache::opencl
