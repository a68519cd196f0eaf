#include "admin/parallel.hpp"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <numeric>
#include <optional>
#include <system_error>
#include <thread>

namespace syclcache::admin {
namespace {

/// More threads would mostly queue up in the file system, and crowd a shared login node.
constexpr std::size_t max_file_threads = 8;

/// MemoryQueue hands out the indexes of tasks as memory for them becomes free.
class MemoryQueue {
public:
  MemoryQueue(std::uint64_t memory, std::span<const std::uint64_t> needs)
      : memory_(memory), free_memory_(memory), needs_(needs), waiting_(needs.size()) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
  }

  /// Waits until a task fits, and reserves its memory. Returns nothing if no task is left.
  std::optional<std::size_t> acquire() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      const auto next = std::ranges::find_if(
          waiting_, [this](std::size_t index) { return need_of(index) <= free_memory_; });
      if (next != waiting_.end()) {
        const std::size_t index = *next;
        waiting_.erase(next);
        free_memory_ -= need_of(index);
        return index;
      }
      changed_.wait(lock);
    }
    return std::nullopt;
  }

  void release(std::size_t index) {
    const std::lock_guard lock(mutex_);
    free_memory_ += need_of(index);
    changed_.notify_all();
  }

  /// Drops the tasks that have not started.
  void cancel() {
    const std::lock_guard lock(mutex_);
    waiting_.clear();
    changed_.notify_all();
  }

private:
  std::uint64_t need_of(std::size_t index) const { return std::min(needs_[index], memory_); }

  std::uint64_t memory_;
  std::uint64_t free_memory_;
  std::span<const std::uint64_t> needs_;
  std::list<std::size_t> waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

} // namespace

void on_threads(std::size_t threads, std::size_t count, const IndexedTask& task) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto take_tasks = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        task(index);
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) {
        failure = std::current_exception();
      }
    }
  };
  const std::size_t wanted = std::min(threads, count);
  std::vector<std::jthread> others;
  while (others.size() + 1 < wanted) {
    try {
      others.emplace_back(take_tasks);
    } catch (const std::system_error&) {
      // At the limit on processes, fewer threads do the same work.
      break;
    }
  }
  take_tasks();
  others.clear();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void in_parallel(std::size_t count, const IndexedTask& task) {
  on_threads(std::min<std::size_t>(std::thread::hardware_concurrency(), max_file_threads), count,
             task);
}

void run_within(const Capacity& capacity, std::span<const std::uint64_t> memory_needs,
                const IndexedTask& task) {
  MemoryQueue queue(capacity.memory, memory_needs);
  // With no memory to share out, every need would count as nothing.
  const std::size_t threads = capacity.memory == 0 ? 1 : capacity.tasks;
  // The pool gives one turn for each task, and the queue decides which task gets it.
  on_threads(threads, memory_needs.size(), [&](std::size_t /*turn*/) {
    if (const auto index = queue.acquire()) {
      try {
        task(*index);
      } catch (...) {
        queue.cancel();
        throw;
      }
      queue.release(*index);
    }
  });
}

} // namespace syclcache::admin
