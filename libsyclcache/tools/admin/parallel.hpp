#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

// This is the one thread pool of all tools. Each function starts its threads, works beside them on
// the calling thread, and returns when all have ended. After a task has thrown, no more are
// started, and the first exception is rethrown.
namespace syclcache::admin {

/// A task takes the index of the piece of work that it is to do.
using IndexedTask = std::function<void(std::size_t)>;

/// Calls `task` once with each index below `count`, on up to `threads` threads.
void on_threads(std::size_t threads, std::size_t count, const IndexedTask& task);

/// Calls `task` once with each index below `count`, on as many threads as suit work on files.
void in_parallel(std::size_t count, const IndexedTask& task);

/// Capacity limits how many tasks run at once, and how many bytes of memory they need together.
struct Capacity {
  std::size_t tasks = 1;
  std::uint64_t memory = UINT64_MAX;
};

/// Calls `task` once with each index of `memory_needs`. It always starts the first waiting task
/// that fits beside the running ones. A task that needs more than the whole capacity runs alone.
void run_within(const Capacity& capacity, std::span<const std::uint64_t> memory_needs,
                const IndexedTask& task);

/// Calls `make`, which returns an optional, in parallel for each index below `count`. Passes the
/// values to `take` in order, a batch at a time, until `take` returns false.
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

} // namespace syclcache::admin
