#pragma once

#include "key/digest.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace syclcache {

inline constexpr std::string_view entry_signature = "\x89SYCLC\r\n";

// Both are far above anything that a driver makes, and bound what a reader allocates.
inline constexpr std::uint64_t max_entry_text_size = std::uint64_t{64} << 20;
inline constexpr std::uint64_t max_entry_code_size = std::uint64_t{4} << 30;

/// The start of an entry, as it lies on disk. entry.cpp has the grammar of the rest.
struct EntryHeader {
  std::array<char, entry_signature.size()> signature;
  std::uint32_t version;
  std::uint32_t key_size;
  std::uint64_t details_size;
  std::uint64_t binary_size;
  std::uint64_t inputs_size;
  Digest key_digest;
  Digest details_digest;
  Digest binary_digest;
  Digest inputs_digest;
  Digest header_digest;

  /// From the first bytes of a file, of which the size and the key may be known. Throws
  /// FormatError.
  static EntryHeader parse(std::string_view start, std::optional<std::uint64_t> size,
                           const std::optional<Digest>& key);

  /// Fills in the signature, the version and the header's own digest.
  void seal();

  bool sizes_are_possible() const;

  std::uint64_t details_offset() const { return sizeof(EntryHeader) + key_size; }
  std::uint64_t binary_offset() const { return details_offset() + details_size; }
  std::uint64_t inputs_offset() const { return binary_offset() + binary_size; }
  std::uint64_t file_size() const { return inputs_offset() + inputs_size; }
};
static_assert(sizeof(EntryHeader) == 120);

} // namespace syclcache
