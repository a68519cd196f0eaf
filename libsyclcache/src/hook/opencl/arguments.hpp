#pragma once

#include "hook/opencl/registry.hpp"

#include <optional>

namespace syclcache::opencl::layer {

using Callback = void(CL_CALLBACK*)(cl_program, void*);

/// The devices that a build, compile or link means, in the context's order. Nothing if its
/// arguments are wrong, and the driver should be the one to say so.
std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data);

/// Why such a call is not cached, if the driver takes it after all.
inline constexpr std::string_view invalid_call_reason =
    "the specification does not allow this call";

/// The arguments of clBuildProgram or clCompileProgram, but for the program and the devices.
struct Call {
  Operation operation;
  const char* options;
  cl_uint header_count = 0;
  const cl_program* headers = nullptr;
  const char** header_names = nullptr;

  cl_int pass_on(cl_program program, cl_uint count, const cl_device_id* devices,
                 Callback callback = nullptr, void* user_data = nullptr) const;
  /// Only a build gets the salt, since no driver keeps the result of a compile.
  cl_int pass_on(cl_program program, const Devices& devices, std::string_view salt = {}) const;

  /// Nothing if the arguments are wrong, or a header is not a program of source.
  std::optional<std::vector<Header>> embedded_headers() const;
};

} // namespace syclcache::opencl::layer
