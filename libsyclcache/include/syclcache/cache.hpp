#pragma once

#include <syclcache/error.hpp>
#include <syclcache/listed_text.hpp>

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The cache on disk, for use with a compiler of your own.

namespace syclcache {

/// Returns the library's version, such as "0.1.0".
SYCLCACHE_API std::string_view version() noexcept;

/// A key_part in a braced list.
struct listed_key_part {
  listed_text name;
  listed_text value;
};

/// One input that decides a compiler's output. The value may be any bytes, of any size.
struct key_part {
  std::string_view name;
  std::string_view value;

  operator listed_key_part() const noexcept { return {name, value}; }
};

/// Returns the bytes that are stored under these fields, in this order, or else calls `build` and
/// stores what it returns. Of the threads and processes that ask at once, one builds and the others
/// wait. What `build` throws reaches the caller, and then nothing is stored; nor is an empty
/// result. A call from inside `build` never waits.
///
/// The fields must cover everything: the input, the options, the target, the compiler's version.
SYCLCACHE_API std::string get_or_build(std::span<const key_part> fields,
                                       const std::function<std::string()>& build);

inline std::string get_or_build(std::initializer_list<listed_key_part> fields,
                                const std::function<std::string()>& build) {
  std::vector<key_part> parts;
  for (const listed_key_part& field : fields) {
    parts.push_back({field.name.view, field.value.view});
  }
  return get_or_build(parts, build);
}

} // namespace syclcache
