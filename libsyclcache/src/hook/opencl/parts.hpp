#pragma once

#include "hook/opencl/registry.hpp"

// A program whose build was deferred, and whose kernels come from parts: see cache/parts.hpp.

namespace syclcache::opencl::layer {

/// Returns the driver's program from which to create the kernel, for a program that is in parts.
/// Returns null, with the error, if there is none.
cl_program part_with(TrackedProgram& program, const char* kernel, cl_int& error) noexcept;

/// Returns whether the cache has parts with all of the program's kernels, and loads them.
bool load_all_parts(TrackedProgram& program);

/// If the program is in parts, loads or builds the whole and makes that its result. `why` completes
/// "it was built whole, because". The program stays in parts if memory is short, or if the mode
/// denies the build. In the latter case the reason is returned. The caller must hold the build
/// lock.
std::string build_whole_under_lock(TrackedProgram& program, std::string_view why);

/// Does the same for a caller that does not hold the build lock. A lack of memory is only logged.
std::string build_whole(TrackedProgram& program, std::string_view why) noexcept;

} // namespace syclcache::opencl::layer
