#pragma once

#include <cstdint>

// What a file can make us read, allocate or decompress. syclcache(1) states these.
namespace syclcache::file_limits {

/// One image, as it is stored and after decompression.
inline constexpr std::uint64_t image_size = std::uint64_t{1} << 30;

/// All the images of one file, after decompression.
inline constexpr std::uint64_t total_size = std::uint64_t{64} << 30;

inline constexpr std::uint64_t image_count = 1'000'000;

/// A .prop, .sym or .table file, or one of the dynamic loader's.
inline constexpr std::uint64_t text_size = std::uint64_t{256} << 20;

/// Records may share what they point to, so a small file can describe a great deal. What it
/// describes may be this many times its size, and `slack` more.
inline constexpr std::uint64_t sharing = 4;
inline constexpr std::uint64_t slack = std::uint64_t{64} << 20;

/// The names, options and properties of one file, in memory.
inline constexpr std::uint64_t description_size = std::uint64_t{2} << 30;

} // namespace syclcache::file_limits
