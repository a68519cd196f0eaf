#pragma once

#include "key/request.hpp"

#include <syclcache/image.hpp>

namespace syclcache {

/// A copy of the code that a caller hands us, decompressed. Throws FormatError if it is not code
/// that a driver can take, or not of the format that was declared.
Image read_payload(std::string_view bytes, image_format declared);

} // namespace syclcache
