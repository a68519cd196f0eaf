#pragma once

#include "key/key.hpp"

#include <string>

// What it takes for `ocloc link` and `ocloc compile` to make the code of a driver's link.
namespace syclcache {

/// The two lists of options that a driver hands to the compiler.
struct CompilerOptions {
  std::string given;
  /// Only those that follow from the program's; ocloc adds the device's itself.
  std::string internal;
};

CompilerOptions compiler_options_of_link(const BuildRequest& link, Api api);

/// Why ocloc cannot stand in for a driver in this link; or empty.
std::string why_link_differs(const BuildRequest& link);

/// The input's SPIR-V with the values of its constants as their defaults, since `ocloc link` cannot
/// be given any. Throws FormatError if one of them has no place there.
std::string spirv_with_constants(const BuildRequest& input);

} // namespace syclcache
