#pragma once

#include "store/counters.hpp"

#include <string_view>

namespace syclcache::cli {

/// A counter's names in every form of `stats`.
struct Count {
  Counter counter;
  std::string_view member;
  std::string_view label;
  std::string_view meaning;
};

inline constexpr Count counter_names[] = {
    {Counter::Hits, "hits", "Hits", "Requests that an entry answered."},
    {Counter::Misses, "misses", "Misses", "Cacheable requests that no entry answered."},
    {Counter::Builds, "builds", "Builds", "Real compiles and links."},
    {Counter::Stores, "stores", "Stores", "Entries written."},
    {Counter::Corrupt, "corrupt", "Corrupt", "Entries that a lookup found damaged."},
    {Counter::Rejected, "rejected", "Rejected", "Entries that the driver refused."},
    {Counter::Uncacheable, "uncacheable", "Uncacheable", "Requests that had to bypass the cache."},
    {Counter::Evictions, "evictions", "Evictions", "Entries that were evicted or pruned."},
    {Counter::TooLarge, "too_large", "Too large", "Results that alone exceeded the size limit."},
    {Counter::Errors, "errors", "Errors", "Reads and writes of a store that failed."},
};

} // namespace syclcache::cli
