#pragma once

#include "hook/opencl/registry.hpp"

// What is particular to programs of SPIR-V: their constants, and their compiles. An object's binary
// need not hold the constants, so no stand-in is made of it. A hit only shows that the driver takes
// the module. The compile is put off until a link needs the object, which one that hits does not.
namespace syclcache::opencl::layer {

/// Has the driver do the compile that was put off, if there is one. It is left undone if the mode
/// is require-hit, or if it is for just the devices whose result a new call is going to replace.
/// The caller holds the build lock.
void compile_if_deferred(TrackedProgram& program, const Devices& replaced = {});

/// The same for a caller that does not hold the lock.
void finish_deferred_compile(TrackedProgram& program);

/// Whether the host has ever set a constant on a program that it made of a binary. There is no
/// record of which, so then no link of binaries has a complete key.
bool has_untracked_constants();

} // namespace syclcache::opencl::layer
