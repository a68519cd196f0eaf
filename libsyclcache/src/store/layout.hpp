#pragma once

#include "key/digest.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The names in a store. Nothing with any other name is ever removed.
//
//   ROOT/CACHEDIR.TAG                          if the root holds nothing else
//   ROOT/v1/CACHEDIR.TAG
//   ROOT/v1/syclcache.usage                    store/usage.hpp
//   ROOT/v1/syclcache.limit                    store/size_limit.hpp
//   ROOT/v1/syclcache.counters                 store/counters.hpp
//   ROOT/v1/syclcache.misses                   store/history.hpp
//   ROOT/v1/syclcache.removals                 store/history.hpp
//   ROOT/v1/syclcache.digests                  store/file_digests.hpp
//   ROOT/v1/syclcache.queue                    store/write_back_queue.hpp
//   ROOT/v1/syclcache.<name>.stalled           store/bookkeeping_file.hpp
//   ROOT/v1/<2 hex>/<30 hex>                   an entry, named by its key; store/entry.hpp
//   ROOT/v1/<2 hex>/<30 hex>.lease.<number>    someone is building it; store/lease.hpp
//   ROOT/v1/<2 hex>/<30 hex>.tmp.<32 hex>      someone is writing it; store/work_file.hpp
namespace syclcache {

inline constexpr char tree_name[] = "v1";
inline constexpr char cache_tag_name[] = "CACHEDIR.TAG";
inline constexpr char usage_name[] = "syclcache.usage";
inline constexpr char limit_name[] = "syclcache.limit";
inline constexpr char counters_name[] = "syclcache.counters";
inline constexpr char misses_name[] = "syclcache.misses";
inline constexpr char removals_name[] = "syclcache.removals";
inline constexpr char digests_name[] = "syclcache.digests";
inline constexpr char queue_name[] = "syclcache.queue";
inline constexpr char stalled_suffix[] = ".stalled";

inline constexpr unsigned shard_count = 256;

inline unsigned shard_of(const Digest& key) {
  return key.bytes[0];
}
std::string shard_name(unsigned shard);

std::string entry_name(const Digest& key);
std::string entry_path(std::string_view root, const Digest& key);
std::string lease_name(const Digest& key, unsigned generation);
std::string temporary_name(const Digest& key, std::string_view host_tag);

struct ShardFileName {
  enum class Kind { Entry, Lease, Temporary };
  Kind kind;
  Digest key;
  /// A temporary file's.
  std::string host_tag;
};

/// Nothing for a name that we would not have made.
std::optional<ShardFileName> parse_name(unsigned shard, std::string_view name);

/// Sizes count as `du` sees them: in whole blocks, and one block for each shard that is in use.
inline constexpr std::uint64_t block_size = 4096;

constexpr std::uint64_t disk_size(std::uint64_t file_size) {
  return (file_size + block_size - 1) / block_size * block_size;
}

} // namespace syclcache
