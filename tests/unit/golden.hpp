#pragma once

#include "key/key.hpp"

namespace syclcache::test {

/// The key as release 0.1.0 made it.
inline Key without_revision(const Key& key) {
  std::string encoded;
  for (const Field& field : decode_fields(key.encoded())) {
    if (field.name != key_field::revision) {
      append_field(encoded, field.name, field.value);
    }
  }
  return Key(encoded);
}

} // namespace syclcache::test
