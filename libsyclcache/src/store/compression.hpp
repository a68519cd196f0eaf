#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace syclcache {

/// One zstd frame that records its content's size.
std::string compress(std::string_view bytes);

/// Throws FormatError if the frame is damaged or its content is larger than `max_size`.
std::string decompress(std::string_view frame, std::uint64_t max_size);

} // namespace syclcache
