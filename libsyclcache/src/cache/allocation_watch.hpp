#pragma once

#include <atomic>

namespace syclcache {

/// Whether this copy of the cache hears of the program's allocations on devices before they are
/// made. Only the OpenCL layer's does, and only then may workers hold any of a GPU's memory.
inline constinit std::atomic<bool> hears_of_allocations = false;

} // namespace syclcache
