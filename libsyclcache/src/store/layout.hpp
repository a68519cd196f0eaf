#pragma once

#include "key/digest.hpp"
#include "os/clock.hpp"

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// This header defines the names of a store's files, how their sizes are counted, and what their
// dates mean. A store is a directory, its root, that holds one file, an entry, for each cached
// build. The entries are spread over 256 subdirectories, the shards, by the first byte of their
// keys. A file whose name is not listed here is never removed.
//
//   ROOT/CACHEDIR.TAG                          if the root holds nothing else
//   ROOT/v1/CACHEDIR.TAG
//   ROOT/v1/syclcache.usage                    store/eviction.hpp
//   ROOT/v1/syclcache.limit                    store/size_limit.hpp
//   ROOT/v1/syclcache.counters                 store/counters.hpp
//   ROOT/v1/syclcache.misses                   store/history.hpp
//   ROOT/v1/syclcache.removals                 store/history.hpp
//   ROOT/v1/syclcache.digests                  store/file_digests.hpp
//   ROOT/v1/syclcache.queue                    store/write_back_queue.hpp
//   ROOT/v1/syclcache.<name>.stalled           store/bookkeeping.hpp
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

/// Holds what the name of a file in a shard says about it.
struct ShardFileName {
  enum class Kind { Entry, Lease, Temporary };
  Kind kind;
  Digest key;
  /// Only a temporary file's name has this: see host_tag() in store/work_file.hpp.
  std::string host_tag;
};

/// Parses the name of a file in a shard. Returns nothing for a name that syclcache would not have
/// made.
std::optional<ShardFileName> parse_name(unsigned shard, std::string_view name);

/// Sizes are counted as `du` counts them: in whole blocks, with one block for each shard that is in
/// use.
inline constexpr std::uint64_t block_size = 4096;

constexpr std::uint64_t disk_size(std::uint64_t file_size) {
  return (file_size + block_size - 1) / block_size * block_size;
}

/// Adds up how much of a store's size limit a set of entries would take, including their shards.
class DiskTally {
public:
  std::uint64_t total() const { return total_; }

  /// Returns by how much add() would raise the total.
  std::uint64_t cost_of(const Digest& key, std::uint64_t file_size) const {
    return disk_size(file_size) + (shards_[shard_of(key)] ? 0 : block_size);
  }

  void add(const Digest& key, std::uint64_t file_size) {
    total_ += cost_of(key, file_size);
    shards_.set(shard_of(key));
  }

private:
  std::uint64_t total_ = 0;
  std::bitset<shard_count> shards_;
};

// An entry's modification time records its last use. It comes from the clock of a file server or of
// another host, which may be ahead of ours. So a date in the future counts as recent, and no date
// is ever moved back.

/// Returns a date that marks an entry as unused: precompiled or imported, and not yet used by any
/// program here. Such a date lies one nanosecond after a whole millisecond. The first hit replaces
/// it.
inline os::Time dated_as_unused(os::Time dated) {
  return std::chrono::floor<std::chrono::milliseconds>(dated) + os::Duration(1);
}

/// Returns a date that marks an unused entry as a guess, which nobody has asked for.
inline os::Time dated_as_guess(os::Time dated) {
  return dated_as_unused(dated) + os::Duration(1);
}

inline bool is_dated_as_guess(os::Time dated) {
  return dated == dated_as_guess(dated);
}

inline bool is_dated_as_unused(os::Time dated) {
  return dated == dated_as_unused(dated) || is_dated_as_guess(dated);
}

/// Returns the time by which an entry of this date is sorted for eviction. Two kinds go first,
/// oldest first: guesses, and entries that are dated over a year ahead. Such a date comes from a
/// clock that was wrong, or is wrong now, and could keep the cache full for years.
inline os::Time eviction_order(os::Time dated, os::Time now) {
  const bool goes_first =
      dated > now + std::chrono::years(1) || (is_dated_as_guess(dated) && dated > os::Time());
  return goes_first ? os::Time::min() + dated.time_since_epoch() : dated;
}

} // namespace syclcache
