#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// The hash function behind keys and checksums.
namespace syclcache {

/// An XXH3-128 hash, most significant byte first. It guards against accidents, not against attacks.
struct Digest {
  std::array<unsigned char, 16> bytes{};

  static Digest of(std::string_view data);
  /// Parses exactly 32 lower-case hexadecimal digits. Returns nothing for any other text.
  static std::optional<Digest> from_hex(std::string_view hex);

  std::string hex() const;

  /// Returns the first 12 digits, for display. Even among a million keys, two share that many in
  /// only one cache out of 500.
  std::string short_hex() const { return hex().substr(0, 12); }

  /// Returns the first 8 bytes, in this machine's byte order, for records that have no room for
  /// more.
  std::uint64_t half() const;

  auto operator<=>(const Digest&) const = default;
};

/// Hashes a key of a table in memory. On names as long as DPC++'s it is faster than std::hash.
std::size_t quick_hash(std::string_view data);

/// Computes the same digest as Digest::of() from bytes that arrive in pieces.
class Digester {
public:
  Digester();
  Digester(const Digester&) = delete;
  Digester& operator=(const Digester&) = delete;
  ~Digester();

  void add(std::string_view piece);

  /// Returns the digest of what was added since the last call, and starts anew.
  Digest take();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Hashes a file's whole content. The result is the digest of the digests of its pieces, so that
/// several threads can share the work. Throws std::runtime_error.
Digest hash_file(const std::string& path);

} // namespace syclcache
