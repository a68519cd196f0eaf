#include "store/usage.hpp"

#include "os/bytes.hpp"
#include "store/torn_read.hpp"
#include "store/use_time.hpp"

#include <algorithm>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// Enough for a queue of writers that each trim a shard.
constexpr os::Duration table_lock_patience = 100ms;

struct Slot {
  std::uint64_t bytes;
  std::uint64_t count;
  std::int64_t oldest;
  std::uint64_t check;

  std::uint64_t compute_check() const {
    return Digest::of(bytes_of(*this).substr(0, offsetof(Slot, check))).half();
  }
};

} // namespace

void ShardUsage::add(const StoredEntry& entry, os::Time now) {
  bytes += syclcache::disk_size(entry.size);
  if (count++ == 0 || eviction_order(entry.last_used, now) < eviction_order(oldest, now)) {
    oldest = entry.last_used;
  }
}

ShardUsage usage_of(std::span<const StoredEntry> entries) {
  const os::Time now = os::now();
  ShardUsage usage;
  for (const StoredEntry& entry : entries) {
    usage.add(entry, now);
  }
  return usage;
}

bool usage_holds_junk(const os::File& file) {
  return !retry_torn_read([&file] {
    std::string content(shard_count * sizeof(Slot), '\0');
    file.read_at(content, 0);
    for (ByteReader reader(content); !reader.at_end();) {
      const auto slot = reader.read<Slot>();
      const bool never_written = bytes_of(slot) == bytes_of(Slot{});
      if (!never_written && slot.check != slot.compute_check()) {
        return false;
      }
    }
    return true;
  });
}

UsageTable::UsageTable(const Tree& tree) : locked_(tree, usage_name, table_lock_patience) {
  std::string content(shard_count * sizeof(Slot), '\0');
  locked_.file().read_at(content, 0);
  ByteReader reader(content);
  for (std::optional<ShardUsage>& usage : slots_) {
    if (const auto slot = reader.read<Slot>(); slot.check == slot.compute_check()) {
      usage = {slot.bytes, slot.count, os::Time(os::Duration(slot.oldest))};
    }
  }
}

void UsageTable::set(unsigned shard, const ShardUsage& usage) {
  slots_[shard] = usage;
  changed_[shard] = true;
}

void UsageTable::save() {
  std::string neighbours;
  for (unsigned shard = 0; shard <= shard_count; ++shard) {
    if (shard < shard_count && changed_[shard]) {
      const ShardUsage& usage = *slots_[shard];
      Slot slot{usage.bytes, usage.count, usage.oldest.time_since_epoch().count()};
      slot.check = slot.compute_check();
      neighbours += bytes_of(slot);
    } else if (!neighbours.empty()) {
      locked_.file().write_at(neighbours, shard * sizeof(Slot) - neighbours.size());
      neighbours.clear();
    }
  }
  changed_.reset();
}

std::uint64_t UsageTable::estimated_disk_size() const {
  std::uint64_t size = 0;
  unsigned known = 0;
  for (const std::optional<ShardUsage>& usage : slots_) {
    size += usage ? usage->disk_size() : 0;
    known += usage ? 1 : 0;
  }
  return known == 0 ? 0 : size + size / known * (shard_count - known);
}

} // namespace syclcache
