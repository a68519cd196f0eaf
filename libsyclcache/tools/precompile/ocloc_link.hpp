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

/// `is_bindless` says whether Level Zero addresses buffers in that way on the GPU.
CompilerOptions compiler_options_of_link(const BuildRequest& link, Api api, bool is_bindless);

/// Why ocloc cannot stand in for a driver in this link; or empty.
std::string why_link_differs(const BuildRequest& link);

} // namespace syclcache
