#pragma once

#include "hook/opencl/registry.hpp"

// Programs that the host makes of binaries. The layer leaves them alone, unless the driver is going
// to compile the SPIR-V inside them: see intel/foreign_binary.hpp. Such a program is tracked as one
// of that SPIR-V, with the binary's own options and constants. The driver's program of the binary
// stays unbuilt, since it would take no salt, so the code is always in a stand-in or in parts.

namespace syclcache::opencl::layer {

/// The layer's clCreateProgramWithBinary.
cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* error);

using CreateFromIl = cl_program(cl_context, const void*, size_t, cl_int*);

/// The layer's clCreateProgramWithIL, or its extension. Intel's GPU driver takes a binary there
/// too, as one for all of the context's devices, and DPC++ passes those of a SYCLBIN file so.
cl_program create_with_il(CreateFromIl* real, cl_context context, const void* il, size_t size,
                          cl_int* error);

/// Returns the devices that the program of a foreign binary was made for, in the context's order.
Devices devices_of_binary(const TrackedProgram& program);

/// Replaces a stand-in that was compiled for a foreign binary by one that is made of its binaries,
/// if the host's program lacks some of the context's devices. A program of SPIR-V has them all, and
/// the driver lists only the kernels of the first.
void narrow_to_devices(const TrackedProgram& program, const BuildRequest& request,
                       CallResult& result);

} // namespace syclcache::opencl::layer
