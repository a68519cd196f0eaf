#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace syclcache {

struct Capacity {
  std::size_t tasks = 1;
  std::uint64_t memory = UINT64_MAX;
};

/// Calls `task` once with each index of `memory_needs`, on several threads, and returns when all
/// are done. It always starts the first of those left that fits beside the running ones; one that
/// fits nowhere runs alone. After an exception it starts no more, and passes that on.
void run_within(const Capacity& capacity, std::span<const std::uint64_t> memory_needs,
                const std::function<void(std::size_t)>& task);

} // namespace syclcache
