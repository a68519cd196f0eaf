#include "runtime/program_cache.hpp"

#include "os/log.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// Our records and the driver's objects around the code. It also keeps failures from being free.
constexpr std::uint64_t overhead = 1024;

/// The others depend on the moment: on free memory, or on what is in the cache on disk.
bool would_recur(const error& failure) {
  return failure.code() == errc::build_failed || failure.code() == errc::no_suitable_image;
}

} // namespace

ProgramPointer ProgramCache::get(const std::string& key, const Recipe& recipe) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto found = slots_.find(key);
    if (found == slots_.end()) {
      const SlotPointer slot = slots_.emplace(key, std::make_shared<Slot>()).first->second;
      lock.unlock();
      return fill(key, *slot, recipe);
    }
    const SlotPointer slot = found->second;
    settled_.wait(lock, [&] { return slot->done; });
    if (slot->failure) {
      slot->failed_at = clock_++;
      throw error(*slot->failure);
    }
    if (slot->program) {
      touch(*slot->program);
      return slot->program;
    }
    // The thread that was making it met something of its own, such as bad_alloc.
  }
}

ProgramPointer ProgramCache::fill(const std::string& key, Slot& slot, const Recipe& recipe) {
  Slot outcome;
  bool keep = false;
  try {
    try {
      retry_if_out_of_memory([&] { outcome.program = recipe.make(); });
      outcome.size = outcome.program->driver().size();
      touch(*outcome.program);
    } catch (const error& failure) {
      outcome = {.failure = failure, .size = failure.build_log().size(), .failed_at = clock_++};
    }
    keep = (!outcome.failure || would_recur(*outcome.failure)) && recipe.key_holds();
  } catch (...) {
    settle(key, slot, {}, false);
    throw;
  }
  settle(key, slot, outcome, keep);
  if (outcome.failure) {
    throw error(*outcome.failure);
  }
  return outcome.program;
}

void ProgramCache::settle(const std::string& key, Slot& slot, Slot outcome, bool keep) {
  {
    const std::lock_guard lock(mutex_);
    slot = std::move(outcome);
    slot.done = true;
    slot.size += key.size() + overhead;
    if (keep) {
      use_.bytes += slot.size;
      use_.programs += slot.program ? 1 : 0;
    } else {
      slots_.erase(key);
    }
  }
  settled_.notify_all();
  if (const std::uint64_t limit = limit_; limit != 0) {
    evict_down_to(limit);
  }
}

void ProgramCache::evict_down_to(std::uint64_t size) {
  // Declared before the lock, so that the driver releases them after it.
  std::vector<SlotPointer> evicted;
  const std::lock_guard lock(mutex_);
  if (use_.bytes <= size) {
    return;
  }
  using Place = decltype(slots_)::iterator;
  std::vector<std::pair<std::uint64_t, Place>> unused;
  for (auto place = slots_.begin(); place != slots_.end(); ++place) {
    // Should a thread take a program just after this look, its own pointer keeps it alive.
    const Slot& slot = *place->second;
    if (slot.done && place->second.use_count() == 1 && slot.program.use_count() <= 1) {
      unused.emplace_back(slot.program ? slot.program->last_used.load() : slot.failed_at, place);
    }
  }
  std::sort(unused.begin(), unused.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  evicted.reserve(unused.size());
  for (auto oldest = unused.begin(); oldest != unused.end() && use_.bytes > size; ++oldest) {
    const SlotPointer& slot = evicted.emplace_back(std::move(oldest->second->second));
    slots_.erase(oldest->second);
    use_.bytes -= slot->size;
    use_.programs -= slot->program ? 1 : 0;
    use_.evictions += slot->program ? 1 : 0;
  }
}

void ProgramCache::retry_if_out_of_memory(const std::function<void()>& attempt) {
  try {
    attempt();
    return;
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory) {
      throw;
    }
  }
  log::warning("the driver is out of memory: releasing all programs that are not in use");
  evict_down_to(0);
  attempt();
}

void ProgramCache::set_limit(std::uint64_t limit) {
  limit_ = limit;
  if (limit != 0) {
    evict_down_to(limit);
  }
}

memory_use ProgramCache::use() const {
  const std::lock_guard lock(mutex_);
  return use_;
}

} // namespace syclcache
