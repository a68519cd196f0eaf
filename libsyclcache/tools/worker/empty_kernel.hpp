#pragma once

#include <string>

namespace syclcache {

/// Returns a SPIR-V module with one kernel that does nothing, with which to start a compiler.
std::string empty_kernel_in_spirv();

} // namespace syclcache
