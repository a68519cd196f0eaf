#pragma once

#include "store/bookkeeping_file.hpp"
#include "store/layout.hpp"
#include "store/tree.hpp"

#include <array>
#include <bitset>
#include <optional>
#include <span>

namespace syclcache {

struct ShardUsage {
  /// The sum of the entries' disk_size().
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  /// The date of the entry that is first in the order of eviction. Hits do not update it, so it may
  /// be too early.
  os::Time oldest;

  void add(const StoredEntry& entry, os::Time now);

  /// With the directory itself.
  std::uint64_t disk_size() const { return count == 0 ? 0 : bytes + block_size; }
};

ShardUsage usage_of(std::span<const StoredEntry> entries);

/// Whether the table's file holds anything else than writers leave there.
bool usage_holds_junk(const os::File& file);

/// What each shard holds, so that a writer can keep the size limit without walking the store.
///
/// It is an estimate, and can be deleted at any time. A killed writer, or two hosts that do not
/// share locks, make a slot drift until its shard is counted again.
///
/// The file has 32 bytes for each shard: bytes, count, and oldest time in nanoseconds, as 64-bit
/// integers, then the first 8 bytes of their digest. A slot with a wrong digest is unknown.
class UsageTable {
public:
  /// Reads the table. Other writers are kept waiting until it is destroyed, but only briefly.
  explicit UsageTable(const Tree& tree);

  /// Nothing if it is unknown.
  const std::optional<ShardUsage>& operator[](unsigned shard) const { return slots_[shard]; }

  void set(unsigned shard, const ShardUsage& usage);

  /// Writes the slots that were set, and no others, which a writer without the lock may have
  /// changed.
  void save();

  /// Keys spread evenly, so an unknown shard is taken to be like the known ones.
  std::uint64_t estimated_disk_size() const;

private:
  BookkeepingFile locked_;
  std::array<std::optional<ShardUsage>, shard_count> slots_;
  std::bitset<shard_count> changed_;
};

} // namespace syclcache
