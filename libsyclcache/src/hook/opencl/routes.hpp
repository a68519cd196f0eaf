#pragma once

#include "backend/opencl/query.hpp"

#include <string_view>

// A call comes into the layer by one of two routes, and `next` leads back the way that it came.
//
// 1. host -> a loader -> the user's layers -> THE LAYER -> the loader -> the table -> the driver
// 2. host -> a loader without layers -> the table -> THE LAYER -> the driver
//
// Every object of a driver starts with a pointer to the driver's table of functions, through which
// all loaders call. The layer puts wrappers into that table (see drivers.hpp). They let a call pass
// if it comes from the layer itself. A process may have several loaders and hand its objects from
// one to another, since the layer's records are the same on all routes.

namespace syclcache::opencl::layer {

/// Returns the driver's table of an object, which must not be null.
inline Dispatch& table_of(const void* object) {
  return **static_cast<Dispatch* const*>(object);
}

/// Returns the functions for `next`. Each passes its call on along the calling thread's route.
Dispatch onward_functions();

/// Sends the calls of all routes to this table, which must last. Until then they pass by. Throws
/// std::logic_error if it has a function that no route leads to.
void open_routes(const Dispatch& entry_points);

/// Returns the table that leads a loader's calls into the layer and on to `below`. Returns null if
/// there have been too many loaders.
const Dispatch* add_loader(const Dispatch& below);

/// Puts wrappers in place of a driver's functions in the first `size` bytes of its table, which
/// must be writable. Returns false, and changes nothing, if there have been too many drivers.
bool wrap_driver_functions(Dispatch& table, std::size_t size);

/// Returns the wrapper for a driver's function of this name, or the function if it needs none or
/// none is left.
void* wrap_driver_function(std::string_view name, void* function);

} // namespace syclcache::opencl::layer
