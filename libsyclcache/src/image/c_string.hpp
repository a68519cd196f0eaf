#pragma once

#include "os/bytes.hpp"

#include <string_view>

namespace syclcache {

/// The text up to the next NUL, which must exist.
inline std::string_view c_string_at(ByteReader reader) {
  const std::string_view rest = reader.take(reader.remaining());
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) {
    throw FormatError("a name has no end");
  }
  return rest.substr(0, end);
}

} // namespace syclcache
