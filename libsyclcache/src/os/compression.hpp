#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace syclcache {

/// One zstd frame that records its content's size.
std::string compress(std::string_view bytes);

/// Whether the bytes start as a zstd frame does.
bool is_compressed(std::string_view bytes);

/// One frame or several. Throws FormatError for damage, or for content larger than `max_size`.
std::string decompress(std::string_view frames, std::uint64_t max_size);

} // namespace syclcache
