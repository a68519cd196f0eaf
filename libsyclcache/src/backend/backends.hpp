#pragma once

#include "backend/backend.hpp"

#include <syclcache/handles.h>

// Each opens its API's loader when it is first called, so a program needs only the one it uses.
namespace syclcache {

/// With no devices, it takes all of the context's.
std::shared_ptr<Backend> make_opencl_backend(_cl_context* context, std::vector<void*> devices);

std::shared_ptr<Backend> make_level_zero_backend(_ze_context_handle_t* context,
                                                 std::vector<void*> devices);

} // namespace syclcache
