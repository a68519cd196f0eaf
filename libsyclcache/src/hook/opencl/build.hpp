#pragma once

#include "hook/opencl/registry.hpp"

#include <optional>

// What clBuildProgram and clCompileProgram share with links and queries.
namespace syclcache::opencl::layer {

using Callback = void(CL_CALLBACK*)(cl_program, void*);

/// The devices that a call means, or nothing if its arguments are wrong and the driver should be
/// the one to say so.
std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data);

/// Does a compile that was put off, if there is one. Its failure shows in the program's status.
void finish_deferred_compile(TrackedProgram& program) noexcept;

/// Whether the host has ever set a constant on a program that it made of a binary. There is no
/// record of which, so then no link of binaries has a complete key.
bool has_untracked_constants();

} // namespace syclcache::opencl::layer
