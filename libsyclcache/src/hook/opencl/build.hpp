#pragma once

#include "hook/opencl/registry.hpp"

#include <optional>

// What the layer's builds, compiles and links share: their arguments, and the compiles of SPIR-V
// that a hit has deferred (see layer.hpp).

namespace syclcache::opencl::layer {

using Callback = void(CL_CALLBACK*)(cl_program, void*);

/// Returns the devices that a build, compile or link is for, in the context's order. Returns
/// nothing if the arguments are wrong, in which case the driver should be the one to say so.
std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data);

/// The reason why a call with wrong arguments is not cached, if the driver takes it after all.
inline constexpr std::string_view invalid_call_reason =
    "the specification does not allow this call";

/// The arguments of clBuildProgram or clCompileProgram, except for the program and the devices.
struct BuildArguments {
  Operation operation;
  const char* options;
  cl_uint header_count = 0;
  const cl_program* headers = nullptr;
  const char** header_names = nullptr;

  cl_int pass_on(cl_program program, cl_uint count, const cl_device_id* devices,
                 Callback callback = nullptr, void* user_data = nullptr) const;
  /// Calls the driver. Only a build gets the salt, since no driver keeps the result of a compile.
  cl_int pass_on(cl_program program, const Devices& devices, std::string_view salt = {}) const;

  /// Returns the headers that the host has passed as programs. Returns nothing if the arguments are
  /// wrong, or a header is not a program of source.
  std::optional<std::vector<Header>> embedded_headers() const;
};

/// Has the driver do the program's deferred compile, if there is one. It is left undone if the mode
/// is require-hit, or if it is for just the devices whose result a new call is going to replace.
/// The caller must hold the build lock.
void compile_if_deferred(TrackedProgram& program, const Devices& replaced = {});

/// Does the same for a caller that does not hold the build lock.
void finish_deferred_compile(TrackedProgram& program);

/// Returns whether the host has ever set a constant on a program that it made from a binary. There
/// is no record of which program that was, so from then on no link of binaries has a complete key.
bool has_untracked_constants();

} // namespace syclcache::opencl::layer
