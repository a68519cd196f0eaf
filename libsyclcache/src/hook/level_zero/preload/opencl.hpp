#pragma once

// An OpenCL loader without layers, such as the CUDA toolkit's, ignores OPENCL_LAYERS. But every
// loader starts a driver by looking up one function with dlsym, and that is answered here.
namespace syclcache::level_zero::preload {

inline constexpr char opencl_driver_entry[] = "clGetExtensionFunctionAddress";

/// Stands in for dlsym when `name` is opencl_driver_entry and `handle` is a library's. It must be
/// jumped to, since its return address tells the loader. If OPENCL_LAYERS names the layer, a
/// driver's function is given to the layer to wrap.
void* find_opencl_driver_entry(void* handle, const char* name);

} // namespace syclcache::level_zero::preload
