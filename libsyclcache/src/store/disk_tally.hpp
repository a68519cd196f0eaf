#pragma once

#include "store/layout.hpp"

#include <bitset>

namespace syclcache {

/// What some entries would take of a store's size limit, with the shards that they need.
class DiskTally {
public:
  std::uint64_t total() const { return total_; }

  /// By how much add() would raise the total.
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

} // namespace syclcache
