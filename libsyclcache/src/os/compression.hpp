#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// These functions compress and decompress with zstd.
namespace syclcache {

/// Returns the bytes as one zstd frame, which records their uncompressed size.
std::string compress(std::string_view bytes);

/// Returns whether the bytes start with the magic number of a zstd frame.
bool is_compressed(std::string_view bytes);

/// Decompresses one frame, or several in a row. Throws FormatError if they are damaged, or if the
/// result would be larger than `max_size`.
std::string decompress(std::string_view frames, std::uint64_t max_size);

} // namespace syclcache
