#pragma once

#include <string>

// These functions make the names of kernels readable.
namespace syclcache::admin {

/// Returns the name as its author wrote it. DPC++ names a kernel by the mangled name of a type.
std::string demangle_kernel(const std::string& name);

/// Replaces template arguments and parameters by "...", the innermost first, until the demangled
/// name has at most `width` bytes or none are left.
std::string abbreviate_kernel(std::string name, std::size_t width);

} // namespace syclcache::admin
