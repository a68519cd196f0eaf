#pragma once

#include "hook/opencl/registry.hpp"

// What is particular to programs of SPIR-V: their constants, and their compiles. A compile only
// wraps the module and the time goes into the link, so it gets no entry of its own. It is put off
// until something needs the object, which a link that hits does not.
namespace syclcache::opencl::layer {

/// Needs the build mutex.
cl_int compile_spirv(TrackedProgram& program, const BuildRequest& request, const Devices& devices);

/// Does a compile that was put off, if there is one. Its failure shows in the program's status.
/// The first needs the build mutex, and the second takes it.
void compile_if_deferred(TrackedProgram& program);
void finish_deferred_compile(TrackedProgram& program) noexcept;

/// Whether the host has ever set a constant on a program that it made of a binary. There is no
/// record of which, so then no link of binaries has a complete key.
bool has_untracked_constants();

} // namespace syclcache::opencl::layer
