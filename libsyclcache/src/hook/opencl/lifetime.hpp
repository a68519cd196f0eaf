#pragma once

#include "backend/opencl/query.hpp"

namespace syclcache::opencl::layer {

/// Starts the record of a program that the driver has just made of this intermediate language.
/// Returns the program.
cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size);

} // namespace syclcache::opencl::layer
