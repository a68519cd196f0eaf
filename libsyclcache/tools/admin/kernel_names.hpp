#pragma once

#include <string>
#include <string_view>

// These functions make the names of kernels readable, and search them.
namespace syclcache::admin {

/// Returns the name as its author wrote it. DPC++ names a kernel by the mangled name of a type.
std::string demangle_kernel(const std::string& name);

/// Replaces template arguments and parameters by "...", the innermost first, until the demangled
/// name has at most `width` bytes or none are left. A name that is too long also loses the wrappers
/// that DPC++ has put around it, and at last the lambdas in its middle.
std::string abbreviate_kernel(std::string name, std::size_t width);

/// Returns whether the text contains the part, ignoring case.
bool mentions(std::string_view text, std::string_view part);

/// Returns whether the kernel's name, mangled or demangled, mentions the text. This is the meaning
/// of --kernel for every verb.
bool kernel_mentions(const std::string& kernel, std::string_view text);

} // namespace syclcache::admin
