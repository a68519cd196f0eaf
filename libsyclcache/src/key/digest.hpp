#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace syclcache {

/// XXH3-128, most significant byte first. It guards against accidents, not against people.
struct Digest {
  std::array<unsigned char, 16> bytes{};

  static Digest of(std::string_view data);
  /// From exactly 32 lower-case digits.
  static std::optional<Digest> from_hex(std::string_view hex);

  std::string hex() const;

  /// For people. Even among a million keys, two share this many digits in one cache out of 500.
  std::string short_hex() const { return hex().substr(0, 12); }

  /// The first 8 bytes, in this machine's order, for records that have no room for more.
  std::uint64_t half() const;

  auto operator<=>(const Digest&) const = default;
};

/// For tables in memory. On names as long as DPC++'s it is faster than std::hash.
std::size_t quick_hash(std::string_view data);

} // namespace syclcache
