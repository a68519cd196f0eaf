#pragma once

#include <syclcache/error.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>

// The cache on disk, for use with a compiler of your own.

namespace syclcache {

/// Returns the library's version, such as "0.1.0".
SYCLCACHE_API std::string_view version() noexcept;

/// One input that decides a compiler's output. The value may be any bytes, of any size.
struct key_part {
  std::string_view name;
  std::string_view value;
};

/// Returns the bytes that are stored under these fields, in this order, or else calls `build` and
/// stores what it returns. Of the threads and processes that ask at once, one builds and the others
/// wait. What `build` throws reaches the caller, and then nothing is stored; nor is an empty
/// result. A call from inside `build` never waits.
///
/// The fields must cover everything: the input, the options, the target, the compiler's version.
SYCLCACHE_API std::string get_or_build(std::span<const key_part> fields,
                                       const std::function<std::string()>& build);

} // namespace syclcache
