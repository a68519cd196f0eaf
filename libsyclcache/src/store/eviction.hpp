#pragma once

#include "store/tree.hpp"

#include <cstdint>

namespace syclcache {

/// Books an entry that has just been published, and evicts others if the store is then over
/// `max_size` (0 is no limit). Returns how many it evicted.
///
/// This runs inside somebody's program, so it never walks the whole store: it trims the oldest few
/// of the shard that has the oldest entry, which comes close to removing the least recently used
/// entries of all.
std::uint64_t book_and_evict(const Tree& tree, const StoredEntry& added, bool replaced,
                             std::uint64_t max_size);

} // namespace syclcache
