#pragma once

#include "library/loaded_program.hpp"
#include "os/fork.hpp"

#include <syclcache/context.hpp>

#include <functional>
#include <optional>

namespace syclcache {

/// One context's programs in memory, and its builds that failed. Any thread may call at any time.
class ProgramCache {
public:
  struct Recipe {
    std::function<ProgramPointer()> make;
    /// Asked after `make`, however that ended: whether the key still says what it was made of.
    std::function<bool()> key_holds;
  };

  /// 0 is no limit.
  explicit ProgramCache(std::uint64_t limit) : limit_(limit) {}

  /// Follows the recipe unless the key has been made or is being made, and then shares that
  /// outcome. An error that would only be repeated is remembered like a program.
  ProgramPointer get(const std::string& key, const Recipe& recipe);

  /// Notes a use that did not come through get().
  void touch(LoadedProgram& program) {
    // Not an atomic increment, which would cost a tenth of a lookup. Threads that race lose ticks,
    // and so blur the order of eviction a little.
    const std::uint64_t now = clock_.load(std::memory_order_relaxed);
    clock_.store(now + 1, std::memory_order_relaxed);
    program.last_used.store(now, std::memory_order_relaxed);
  }

  /// If the driver is out of memory, releases all that nobody holds and tries once more.
  void retry_if_out_of_memory(const std::function<void()>& attempt);

  void set_limit(std::uint64_t limit);
  memory_use use() const;

private:
  /// What has come of a recipe.
  struct Made {
    ProgramPointer program;
    /// Each thread throws a copy of its own, since a handler may change what it catches.
    std::optional<error> failure;
    std::uint64_t size = 0;
    std::uint64_t failed_at = 0;
  };
  struct Slot {
    /// The thread that makes the program holds it, so it is what the others wait for.
    os::Mutex making;
    bool done = false;
    Made made;
  };
  using SlotPointer = std::shared_ptr<Slot>;

  ProgramPointer fill(const std::string& key, Slot& slot, const Recipe& recipe);
  void settle(const std::string& key, Slot& slot, Made made, bool keep);
  void evict_down_to(std::uint64_t size);

  mutable os::Mutex mutex_;
  NameMap<SlotPointer> slots_;
  std::atomic<std::uint64_t> limit_;
  memory_use use_;
  std::atomic<std::uint64_t> clock_ = 1;
};

} // namespace syclcache
