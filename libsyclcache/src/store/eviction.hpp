#pragma once

#include "store/bookkeeping.hpp"
#include "store/layout.hpp"
#include "store/tree.hpp"

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>

// This header keeps a store within its size limit. It tracks what each shard (one of the store's
// 256 subdirectories) holds, and evicts the entries that were used least recently.
namespace syclcache {

/// Sums up the entries of one shard.
struct ShardUsage {
  /// This is the sum of the entries' disk_size().
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  /// This is the date of the entry that would be evicted first. Hits do not update it, so it may be
  /// too early.
  os::Time oldest;

  void add(const StoredEntry& entry, os::Time now);

  /// Returns the size of the entries and of the shard's directory.
  std::uint64_t disk_size() const { return count == 0 ? 0 : bytes + block_size; }
};

ShardUsage usage_of(std::span<const StoredEntry> entries);

/// Returns whether the usage table's file holds something that no writer would have left there.
bool usage_is_damaged(const os::File& file);

/// Records what each shard holds, so that a writer can keep the size limit without walking the
/// store.
///
/// The table is an estimate, and can be deleted at any time. A killed writer, or two machines that
/// do not share locks, make a shard's slot drift until the shard is counted again.
///
/// The file has a slot of 32 bytes for each shard: bytes, count, and oldest time in nanoseconds, as
/// 64-bit integers, then the first 8 bytes of their digest. A slot with a wrong digest counts as
/// unknown.
class UsageTable {
public:
  /// Locks and reads the table. Other writers wait until it is destroyed, but give up after a short
  /// time.
  explicit UsageTable(const Tree& tree);

  /// Returns a shard's usage, or nothing if the table has no valid slot for it.
  const std::optional<ShardUsage>& operator[](unsigned shard) const { return slots_[shard]; }

  void set(unsigned shard, const ShardUsage& usage);

  /// Writes only the slots that were set, because a writer without the lock may have changed the
  /// others.
  void save();

  /// Returns the size of the whole store. Keys spread evenly, so an unknown shard is assumed to be
  /// as large as the average known one.
  std::uint64_t estimated_disk_size() const;

private:
  BookkeepingFile locked_;
  std::array<std::optional<ShardUsage>, shard_count> slots_;
  std::bitset<shard_count> changed_;
};

/// Adds a newly published entry to the usage table, and evicts others if the store is then over
/// `max_size` (0 is no limit). Returns how many it evicted.
///
/// This runs inside somebody's program, so it never walks the whole store. It removes the oldest
/// few entries of the shard that has the oldest entry, which comes close to removing the least
/// recently used entries of all.
std::uint64_t account_and_evict(const Tree& tree, const StoredEntry& added, bool replaced,
                                std::uint64_t max_size);

} // namespace syclcache
