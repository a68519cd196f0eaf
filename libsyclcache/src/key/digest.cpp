#include "key/digest.hpp"

#include "key/digest_avx2.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <xxhash.h>

namespace syclcache {

Digest Digest::of(std::string_view data) {
  Digest digest;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    digest_with_avx2(data.data(), data.size(), digest.bytes.data());
    return digest;
  }
#endif
  XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(digest.bytes.data()),
                           XXH3_128bits(data.data(), data.size()));
  return digest;
}

std::optional<Digest> Digest::from_hex(std::string_view hex) {
  Digest digest;
  if (hex.size() != 2 * digest.bytes.size() || !is_hex(hex)) {
    return std::nullopt;
  }
  // Without a branch, which random digits would have the processor guess wrongly.
  const auto value_of_digit = [](char digit) { return (digit & 0xf) + 9 * (digit >> 6); };
  for (unsigned char& byte : digest.bytes) {
    byte = static_cast<unsigned char>(value_of_digit(hex[0]) << 4 | value_of_digit(hex[1]));
    hex.remove_prefix(2);
  }
  return digest;
}

std::size_t quick_hash(std::string_view data) {
  return XXH3_64bits(data.data(), data.size());
}

std::uint64_t Digest::half() const {
  return ByteReader(bytes_of(bytes)).read<std::uint64_t>();
}

std::string Digest::hex() const {
  return to_hex(bytes_of(bytes));
}

} // namespace syclcache
