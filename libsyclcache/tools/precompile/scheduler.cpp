#include "precompile/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

namespace syclcache {

void run_within(const Capacity& capacity, std::span<const std::uint64_t> memory_needs,
                const std::function<void(std::size_t)>& task) {
  std::mutex mutex;
  std::condition_variable task_ended;
  std::list<std::size_t> waiting(memory_needs.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::uint64_t free_memory = capacity.memory;
  std::exception_ptr failure;

  const auto need_of = [&](std::size_t index) {
    return std::min(memory_needs[index], capacity.memory);
  };
  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (!waiting.empty() && !failure) {
      const auto next = std::find_if(waiting.begin(), waiting.end(), [&](std::size_t index) {
        return need_of(index) <= free_memory;
      });
      if (next == waiting.end()) {
        task_ended.wait(lock);
        continue;
      }
      const std::size_t index = *next;
      waiting.erase(next);
      free_memory -= need_of(index);
      lock.unlock();
      try {
        task(index);
        lock.lock();
      } catch (...) {
        lock.lock();
        failure = std::current_exception();
      }
      free_memory += need_of(index);
      task_ended.notify_all();
    }
  };
  {
    // With no memory to share out, every need would count as nothing.
    const std::size_t threads = capacity.memory == 0 ? 1 : capacity.tasks;
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min(threads, memory_needs.size())) {
      others.emplace_back(work);
    }
    work();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

} // namespace syclcache
