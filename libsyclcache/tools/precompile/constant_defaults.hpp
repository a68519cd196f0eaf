#pragma once

#include "key/request.hpp"

#include <string>

namespace syclcache {

/// The request's SPIR-V with the values of its constants as their defaults. That is how ocloc gets
/// them: its link takes no constants, and its compile none in 22.43, and in 26.27 no ids with
/// gaps between them. Throws FormatError if one of them has no place there.
std::string spirv_with_constants(const BuildRequest& input);

} // namespace syclcache
