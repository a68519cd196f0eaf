#pragma once

#include "key/digest.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A pack is a tar stream, compressed with zstd:
//
//   pack     := manifest entry* end
//   manifest := syclcache-pack.json      the version, and at most how much follows
//   entry    := v1/<2 hex>/<30 hex>      as in a store, in the order of the keys
//   end      := syclcache-pack-end.json  how many entries there were
//
// The manifest lets a reader refuse a pack before it has stored anything. The end shows that
// nothing was cut off, which tar alone does not. It has its own count, since entries may vanish
// while a pack is being written.
namespace syclcache::transfer {

inline constexpr char manifest_member[] = "syclcache-pack.json";
inline constexpr char end_member[] = "syclcache-pack-end.json";

struct Manifest {
  std::uint64_t entries = 0;
  /// As the size limit counts them.
  std::uint64_t disk_size = 0;
  bool has_inputs = true;
};

std::string encode_manifest(const Manifest& manifest);

/// Throws FormatError, or InvalidValue for a later version, with `pack` in the message.
Manifest decode_manifest(std::string_view text, std::string_view pack);

std::string encode_pack_end(std::uint64_t entries);

/// Throws FormatError.
std::uint64_t decode_pack_end(std::string_view text);

std::string member_name(const Digest& key);

/// Nothing unless member_name() makes this name.
std::optional<Digest> key_of_member(std::string_view name);

} // namespace syclcache::transfer
