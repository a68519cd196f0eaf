#pragma once

#include "key/digest.hpp"

#include <string>

namespace syclcache {

/// A digest of a file's whole content: that of the digests of its pieces, which several threads can
/// make side by side. Throws std::runtime_error.
Digest hash_file(const std::string& path);

} // namespace syclcache
