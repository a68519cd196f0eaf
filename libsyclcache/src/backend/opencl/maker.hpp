#pragma once

#include "backend/opencl/program.hpp"

#include <syclcache/error.hpp>

namespace syclcache::opencl {

/// The linked library's error for a call that failed. It is `otherwise` unless the driver is short
/// of memory.
error failure(errc otherwise, std::string_view what, cl_int code, std::string log = {});

struct MadeProgram {
  Program program;
  std::string log;
  bool is_from_binary = false;
};

/// Backend::make() for one device: the jobs that the layer would run for the same calls.
MadeProgram make_program(const Dispatch& cl, cl_context context, cl_device_id device,
                         const BuildRequest& request, const std::string& why_uncacheable);

} // namespace syclcache::opencl
