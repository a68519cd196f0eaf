#pragma once

#include "backend/level_zero/functions.hpp"
#include "key/request.hpp"

namespace syclcache::level_zero {

/// What the descriptor asks for: a Build or, for a program of several modules, a Link of Compiles.
/// The request borrows the images. Throws std::runtime_error, with the reason, if a request cannot
/// say all that decides the result.
BuildRequest request_of(const ze_module_desc_t& descriptor);

/// What a salt has to know of a descriptor that request_of() refuses: its source, if it is OpenCL
/// C.
BuildRequest outline_of(const ze_module_desc_t& descriptor);

} // namespace syclcache::level_zero
