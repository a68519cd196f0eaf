#include "store/eviction.hpp"

#include "os/bytes.hpp"
#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "store/bookkeeping.hpp"
#include "store/history.hpp"
#include "store/layout.hpp"
#include "store/work_file.hpp"

#include <algorithm>
#include <bitset>
#include <system_error>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// This is long enough for a queue of writers that each trim a shard.
constexpr os::Duration table_lock_timeout = 100ms;

struct UsageSlot {
  std::uint64_t bytes;
  std::uint64_t count;
  std::int64_t oldest;
  std::uint64_t check;

  std::uint64_t compute_check() const {
    return Digest::of(bytes_of(*this).substr(0, offsetof(UsageSlot, check))).half();
  }
};

/// One write in this many counts a random shard again, which corrects drift and removes stale
/// files.
constexpr unsigned recount_interval = 16;

/// One write may stat this many files, about 3 ms' worth, to fill in a table that was lost, and as
/// many again to find out which shard really is the oldest.
constexpr std::uint64_t stat_budget = 1024;

/// A trim takes the oldest one in this many, so that one walk of a shard serves many writes.
constexpr std::size_t trim_divisor = 10;

/// A trim stops at this many entries if the write needs no more room. Each removal may wait for a
/// server, or for a disk that is told of freed blocks.
constexpr std::size_t usual_trim_limit = 8;

/// In a very large shard that limit rises, so that a walk stats about this many files for each one
/// that it removes.
constexpr std::size_t looks_per_removal = 50;

/// Returns how many of a shard's entries to remove. They must be sorted with the oldest first.
std::size_t trim_count(std::span<const StoredEntry> entries, std::uint64_t needed) {
  const std::size_t limit = std::max(usual_trim_limit, entries.size() / looks_per_removal);
  std::size_t count = 0;
  for (std::uint64_t size = 0;
       count < entries.size() / trim_divisor && (count < limit || size < needed); ++count) {
    size += disk_size(entries[count].size);
  }
  return std::max<std::size_t>(count, 1);
}

/// Updates the usage table and evicts entries, for one write.
class Evictor {
public:
  Evictor(const Tree& tree, const StoredEntry& added)
      : tree_(tree.kept_open()), table_(tree_), added_(added) {}

  void account(bool replaced) {
    const unsigned shard = shard_of(added_.key);
    if (!table_[shard] || replaced) {
      recount(shard);
      return;
    }
    ShardUsage usage = *table_[shard];
    usage.add(added_, now_);
    table_.set(shard, usage);
  }

  void correct_table() {
    std::uint64_t seen = 0;
    for (unsigned shard = 0; shard < shard_count && seen < stat_budget; ++shard) {
      if (!table_[shard]) {
        recount(shard);
        seen += table_[shard] ? table_[shard]->count : 0;
      }
    }
    if (const std::uint64_t dice = os::random_number();
        dice / shard_count % recount_interval == 0) {
      recount(dice % shard_count);
    }
  }

  std::vector<Digest> evict(std::uint64_t max_size) {
    // Twice its own size, so that a store that is far over a lowered limit shrinks towards it.
    const std::uint64_t enough = 2 * (disk_size(added_.size) + block_size);
    std::uint64_t seen = 0;
    while (freed_ < enough && table_.estimated_disk_size() > max_size) {
      const auto index = oldest_shard();
      if (!index) {
        break;
      }
      auto shard = recount(*index);
      // Hits may have refreshed what the table took for the oldest entry.
      seen += table_[*index]->count;
      const bool still_oldest = oldest_shard() == index || seen > stat_budget;
      if (shard && still_oldest && table_.estimated_disk_size() > max_size) {
        trim(*shard, enough - freed_);
      }
    }
    return evicted_;
  }

  void save() { table_.save(); }

private:
  std::optional<Shard> recount(unsigned index) {
    std::optional<Shard> shard;
    try {
      shard = tree_.scan(index);
      if (!shard && table_[index] && table_[index]->count > 0) {
        // Another host has filled it since this one found it absent.
        os::refresh_name(tree_.directory(), shard_name(index));
        shard = tree_.scan(index);
      }
    } catch (const std::system_error& error) {
      // One shard that cannot be read must not switch the limit off for all others. Nor is it
      // empty.
      log::warning(error.what());
      exhausted_[index] = true;
      return std::nullopt;
    }
    table_.set(index, shard ? usage_of(shard->entries) : ShardUsage{});
    if (shard) {
      remove_stale_files(*shard);
      if (shard->entries.empty()) {
        tree_.remove_shard_if_empty(index);
      }
    }
    return shard;
  }

  std::optional<unsigned> oldest_shard() const {
    std::optional<unsigned> oldest;
    os::Time oldest_time = os::Time::max();
    for (unsigned shard = 0; shard < shard_count; ++shard) {
      const auto& usage = table_[shard];
      if (!usage || usage->count == 0 || exhausted_[shard]) {
        continue;
      }
      if (const os::Time time = eviction_order(usage->oldest, now_); time < oldest_time) {
        oldest = shard;
        oldest_time = time;
      }
    }
    return oldest;
  }

  void trim(Shard& shard, std::uint64_t needed) {
    std::vector<StoredEntry>& entries = shard.entries;
    std::ranges::sort(entries, {}, [this](const StoredEntry& entry) {
      return eviction_order(entry.last_used, now_);
    });
    std::size_t wanted = trim_count(entries, needed);
    // Other shards may have more guesses, which must all go before an entry that was used.
    if (const std::size_t guesses =
            std::ranges::count_if(entries, is_dated_as_guess, &StoredEntry::last_used)) {
      wanted = std::min(wanted, guesses);
    }
    const std::uint64_t size_before = usage_of(entries).disk_size();
    std::vector<StoredEntry> kept;
    std::size_t removed = 0;
    for (const StoredEntry& entry : entries) {
      if (removed < wanted && entry.key != added_.key && remove(shard, entry)) {
        ++removed;
      } else {
        kept.push_back(entry);
      }
    }
    exhausted_[shard.index] = removed < wanted;
    table_.set(shard.index, usage_of(kept));
    freed_ += size_before - table_[shard.index]->disk_size();
    if (kept.empty()) {
      tree_.remove_shard_if_empty(shard.index);
    }
  }

  /// Removes an entry, and returns whether it is gone. Those who have it open go on reading it.
  bool remove(const Shard& shard, const StoredEntry& entry) {
    try {
      if (shard.directory.remove_file(entry_name(entry.key))) {
        evicted_.push_back(entry.key);
        log::debug("evicted ", entry.key.hex());
      }
      return true;
    } catch (const std::system_error& error) {
      log::warning(error.what());
      return false;
    }
  }

  Tree tree_;
  UsageTable table_;
  StoredEntry added_;
  os::Time now_ = os::now();
  /// Marks the shards in which nothing more can be removed.
  std::bitset<shard_count> exhausted_;
  std::uint64_t freed_ = 0;
  std::vector<Digest> evicted_;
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

bool usage_is_damaged(const os::File& file) {
  return !retry_torn_read([&file] {
    std::string content(shard_count * sizeof(UsageSlot), '\0');
    file.read_at(content, 0);
    for (ByteReader reader(content); !reader.at_end();) {
      const auto slot = reader.read<UsageSlot>();
      const bool never_written = bytes_of(slot) == bytes_of(UsageSlot{});
      if (!never_written && slot.check != slot.compute_check()) {
        return false;
      }
    }
    return true;
  });
}

UsageTable::UsageTable(const Tree& tree) : locked_(tree, usage_name, table_lock_timeout) {
  std::string content(shard_count * sizeof(UsageSlot), '\0');
  locked_.file().read_at(content, 0);
  ByteReader reader(content);
  for (std::optional<ShardUsage>& usage : slots_) {
    if (const auto slot = reader.read<UsageSlot>(); slot.check == slot.compute_check()) {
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
      UsageSlot slot{usage.bytes, usage.count, usage.oldest.time_since_epoch().count()};
      slot.check = slot.compute_check();
      neighbours += bytes_of(slot);
    } else if (!neighbours.empty()) {
      locked_.file().write_at(neighbours, shard * sizeof(UsageSlot) - neighbours.size());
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

std::uint64_t account_and_evict(const Tree& tree, const StoredEntry& added, bool replaced,
                                std::uint64_t max_size) {
  std::vector<Digest> evicted;
  {
    Evictor evictor(tree, added);
    evictor.account(replaced);
    evictor.correct_table();
    if (max_size != 0) {
      evicted = evictor.evict(max_size);
    }
    evictor.save();
  }
  // By now other writers no longer wait for the table.
  record_removal(tree, RemovalCause::Eviction, evicted);
  return evicted.size();
}

} // namespace syclcache
