#include "library/program_cache.hpp"

#include "os/log.hpp"
#include "os/signals.hpp"

#include <algorithm>

namespace syclcache {
namespace {

code_origin origin_after(Outcome outcome) {
  return outcome == Outcome::Hit        ? code_origin::disk
         : outcome == Outcome::Deferred ? code_origin::deferred
                                        : code_origin::build;
}

} // namespace

LoadedProgram::~LoadedProgram() {
  const os::DeferredCancellation deferred;
  // Each needs those that follow.
  kernels_.clear();
  driver_.reset();
  backend_.reset();
}

KernelPointer LoadedProgram::kernel(std::string_view name) {
  const std::lock_guard lock(mutex_);
  auto found = kernels_.find(name);
  std::optional<Outcome> outcome;
  if (found == kernels_.end()) {
    const os::DeferredCancellation deferred;
    std::string own_name(name);
    std::unique_ptr<DriverKernel> created;
    const auto create = [&] { created = driver_->create_kernel(own_name); };
    if (const auto cache = cache_.lock()) {
      cache->retry_if_out_of_memory(create);
    } else {
      create();
    }
    outcome = created->outcome;
    auto loaded = std::make_unique<LoadedKernel>(api(), own_name, std::move(created));
    const os::DeferredFork whole;
    found = kernels_.emplace(own_name, std::move(loaded)).first;
  }
  const KernelPointer plain(shared_from_this(), found->second.get());
  return outcome ? with_origin(plain, origin_after(*outcome)) : plain;
}

ProgramPointer LoadedProgram::hand_out() {
  if (was_handed_out_.exchange(true)) {
    return shared_from_this();
  }
  const std::optional<Outcome> outcome = driver_->outcome;
  return with_origin(shared_from_this(),
                     outcome ? origin_after(*outcome) : code_origin::native_image);
}

KernelPointer kernel_in(const ProgramPointer& program, std::string_view name) {
  KernelPointer kernel = program->kernel(name);
  const code_origin origin = origin_of(program);
  const bool keeps_own = origin == code_origin::memory || origin == code_origin::deferred;
  return keeps_own ? std::move(kernel) : KernelPointer(program, kernel.get());
}

namespace {

/// Our records and the driver's objects around the code. It also keeps failures from being free.
constexpr std::uint64_t overhead = 1024;

/// The others depend on the moment: on free memory, or on what is in the cache on disk.
bool would_recur(const error& failure) {
  return failure.code() == errc::build_failed || failure.code() == errc::no_suitable_image;
}

} // namespace

ProgramPointer ProgramCache::get(const std::string& key, const Factory& factory) {
  for (;;) {
    std::unique_lock lock(mutex_);
    auto found = slots_.find(key);
    if (found == slots_.end()) {
      const os::DeferredFork deferred;
      found = slots_.emplace(key, std::make_shared<Slot>()).first;
    }
    const SlotPointer slot = found->second;
    if (!slot->done) {
      lock.unlock();
      // The first to get here makes it. In a forked child, one whose maker was lost is made anew.
      const std::lock_guard turn(slot->making);
      if (!slot->done) {
        return fill(key, *slot, factory);
      }
      lock.lock();
    }
    MakeResult& made = slot->made;
    if (made.failure) {
      made.failed_at = clock_++;
      throw error(*made.failure);
    }
    if (made.is_refused) {
      made.failed_at = clock_++;
      return nullptr;
    }
    if (made.program) {
      touch(*made.program);
      return made.program;
    }
    // The thread that was making it met something of its own, such as bad_alloc.
  }
}

ProgramPointer ProgramCache::fill(const std::string& key, Slot& slot, const Factory& factory) {
  MakeResult made;
  bool keep = false;
  try {
    try {
      retry_if_out_of_memory([&] { made.program = factory.make(); });
      if (made.program) {
        made.size = made.program->driver().size();
        touch(*made.program);
      } else {
        made = {.is_refused = true, .failed_at = clock_++};
      }
    } catch (const error& failure) {
      made = {.failure = failure, .size = failure.build_log().size(), .failed_at = clock_++};
    }
    keep = (!made.failure || would_recur(*made.failure)) && factory.key_holds();
  } catch (...) {
    complete(key, slot, {}, false);
    throw;
  }
  complete(key, slot, made, keep);
  if (made.failure) {
    throw error(*made.failure);
  }
  return made.program;
}

void ProgramCache::complete(const std::string& key, Slot& slot, MakeResult made, bool keep) {
  {
    const std::lock_guard lock(mutex_);
    const os::DeferredFork deferred;
    slot.made = std::move(made);
    slot.done = true;
    slot.made.size += key.size() + overhead;
    if (keep) {
      use_.bytes += slot.made.size;
      use_.programs += slot.made.program ? 1 : 0;
    } else {
      slots_.erase(key);
    }
  }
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
    const MakeResult& made = place->second->made;
    if (place->second->done && place->second.use_count() == 1 && made.program.use_count() <= 1) {
      unused.emplace_back(made.program ? made.program->last_used.load() : made.failed_at, place);
    }
  }
  std::sort(unused.begin(), unused.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  evicted.reserve(unused.size());
  const os::DeferredFork deferred;
  for (auto oldest = unused.begin(); oldest != unused.end() && use_.bytes > size; ++oldest) {
    const SlotPointer& slot = evicted.emplace_back(std::move(oldest->second->second));
    slots_.erase(oldest->second);
    use_.bytes -= slot->made.size;
    use_.programs -= slot->made.program ? 1 : 0;
    use_.evictions += slot->made.program ? 1 : 0;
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
