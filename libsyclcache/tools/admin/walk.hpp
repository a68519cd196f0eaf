#pragma once

#include "admin/findings.hpp"

#include <algorithm>
#include <functional>
#include <span>

// What all maintenance shares. Other processes go on using the store meanwhile, so any entry may
// vanish or be replaced at any moment.
namespace syclcache::admin {

/// Nothing for a cache that does not exist yet. Throws UnusableRoot.
std::optional<Tree> open_for_maintenance(const std::string& root);

/// Calls `work` for each index on a few threads, and rethrows the first exception.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

/// The same on up to `threads` threads, for work that mostly waits.
void on_threads(std::size_t threads, std::size_t count,
                const std::function<void(std::size_t)>& work);

/// Calls `make`, which returns an optional, for each index on a few threads. Gives what was made to
/// `take` in order, a batch at a time, until that returns false.
template <class Make, class Take>
void make_in_batches(std::size_t count, const Make& make, const Take& take) {
  constexpr std::size_t batch_size = 1024;
  using Made = std::invoke_result_t<Make, std::size_t>;
  for (std::size_t first = 0; first < count; first += batch_size) {
    std::vector<Made> made(std::min(count - first, batch_size));
    in_parallel(made.size(), [&](std::size_t index) { made[index] = make(first + index); });
    std::vector<typename Made::value_type> batch;
    batch.reserve(made.size());
    for (Made& item : made) {
      if (item) {
        batch.push_back(std::move(*item));
      }
    }
    if (!take(std::span(batch))) {
      return;
    }
  }
}

/// Visits shards in parallel, with nothing for one that does not exist. Returns a message for each
/// that could not be read, or whose visit failed.
std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit);

/// Records that the shard holds `entries`, and removes it if it is empty.
void settle_shard(const Tree& tree, unsigned shard, std::span<const StoredEntry> entries);

/// Removes the shard's litter, unless `dry_run`, and returns the number of files.
std::size_t collect_litter(const Shard& shard, bool dry_run);

/// Reads the entry's header. Nothing if it has vanished.
std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry);

} // namespace syclcache::admin
