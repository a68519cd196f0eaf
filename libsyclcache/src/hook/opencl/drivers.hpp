#pragma once

#include "backend/opencl/query.hpp"

// The layer puts wrappers into a driver's own table of functions, so that it sees the calls of
// loaders that do not load it: see routes.hpp. The table stays where it is, so no object changes.

namespace syclcache::opencl::layer {

/// Wraps the table of a driver that a loader is starting, and keeps the driver loaded for good.
/// Returns false if the table cannot be wrapped.
bool wrap_starting_driver(cl_platform_id platform) noexcept;

/// Keeps a driver loaded whose table may be wrapped later. It would be too late for dlopen then, if
/// a library's constructor held the dynamic linker's lock and waited for the calling thread.
void prepare_starting_driver(cl_platform_id platform) noexcept;

/// Wraps the table of an object's driver, unless that has been tried. The object may be null or
/// of the wrong kind.
void wrap_driver_of(cl_context context) noexcept;
void wrap_driver_of(cl_program program) noexcept;

/// Returns whether the driver fills in its own table. Under cl_khr_icd 2.0 it may leave that to
/// each loader, and the layer then has no way to call it but through a loader.
bool has_own_table(cl_platform_id platform);

} // namespace syclcache::opencl::layer
