#pragma once

#include "backend/backend.hpp"
#include "library/name_map.hpp"
#include "library/origin.hpp"
#include "os/fork.hpp"

#include <atomic>
#include <functional>
#include <optional>

#include <syclcache/context.hpp>

// The programs and kernels that the linked library keeps in memory.

namespace syclcache {

class ProgramCache;

/// The state behind a syclcache::kernel.
class LoadedKernel {
public:
  LoadedKernel(Api its_api, std::string its_name, std::unique_ptr<DriverKernel> its_driver)
      : api(its_api), name(std::move(its_name)), driver(std::move(its_driver)) {}

  const Api api;
  const std::string name;
  const std::unique_ptr<DriverKernel> driver;
  /// This is held from setting the arguments until the launch is enqueued.
  os::Mutex argument_mutex;
};

/// A driver's program and the kernels that have been made from it.
class LoadedProgram : public std::enable_shared_from_this<LoadedProgram> {
public:
  /// `cache` is asked to make room if the driver runs out of memory for a kernel.
  LoadedProgram(std::shared_ptr<Backend> backend, std::unique_ptr<DriverProgram> driver,
                std::weak_ptr<ProgramCache> cache)
      : backend_(std::move(backend)), driver_(std::move(driver)), cache_(std::move(cache)) {}
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;
  ~LoadedProgram();

  Api api() const { return backend_->api(); }
  const DriverProgram& driver() const { return *driver_; }

  /// Returns the kernel of this name, which is the same object each time. The pointer shares the
  /// program's reference count, so a program is in use while any of its kernels is. It has
  /// an origin only if it is the first from a part: see kernel_in().
  std::shared_ptr<LoadedKernel> kernel(std::string_view name);

  /// Returns a pointer to this program for the library's caller. Only the first has an origin.
  std::shared_ptr<LoadedProgram> hand_out();

  /// The time of the latest use, on ProgramCache's clock.
  std::atomic<std::uint64_t> last_used = 0;

private:
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<DriverProgram> driver_;
  std::weak_ptr<ProgramCache> cache_;
  os::Mutex mutex_;
  NameMap<std::unique_ptr<LoadedKernel>> kernels_;
  std::atomic<bool> was_handed_out_ = false;
};

using ProgramPointer = std::shared_ptr<LoadedProgram>;
using KernelPointer = std::shared_ptr<LoadedKernel>;

/// Returns the program's kernel, with the origin of this pointer to the program or, if the program
/// is deferred, with that of the kernel's part.
KernelPointer kernel_in(const ProgramPointer& program, std::string_view name);

/// Keeps one context's programs in memory, and remembers its failed builds. Any thread may call at
/// any time.
class ProgramCache {
public:
  /// Says how to make the program for a key.
  struct Factory {
    /// Makes the program. Returns null if the driver refuses a native image.
    std::function<ProgramPointer()> make;
    /// Returns whether the key still describes the inputs. It is called after `make`, however that
    /// ended.
    std::function<bool()> key_holds;
  };

  /// `limit` is in bytes, and 0 means no limit.
  explicit ProgramCache(std::uint64_t limit) : limit_(limit) {}

  /// Returns the key's program, or null if the driver has refused it. The factory is called unless
  /// the key has been made or is being made, in which case that outcome is shared. A refusal, and
  /// an error that would only be repeated, are remembered like a program.
  ProgramPointer get(const std::string& key, const Factory& factory);

  /// Notes a use that did not come through get().
  void touch(LoadedProgram& program) {
    // Not an atomic increment, which would cost a tenth of a lookup. Threads that race lose ticks,
    // and so blur the order of eviction a little.
    const std::uint64_t now = clock_.load(std::memory_order_relaxed);
    clock_.store(now + 1, std::memory_order_relaxed);
    program.last_used.store(now, std::memory_order_relaxed);
  }

  /// Calls `attempt`. If the driver is out of memory, releases all programs that nobody holds and
  /// tries once more.
  void retry_if_out_of_memory(const std::function<void()>& attempt);

  void set_limit(std::uint64_t limit);
  memory_use use() const;

private:
  /// What a factory has returned or thrown.
  struct MakeResult {
    ProgramPointer program;
    /// Each thread throws a copy of its own, since a handler may change what it catches.
    std::optional<error> failure;
    /// Whether the driver has refused the binary of a native image.
    bool is_refused = false;
    std::uint64_t size = 0;
    std::uint64_t failed_at = 0;
  };
  struct Slot {
    /// The thread that makes the program holds this, and the others wait for it.
    os::Mutex making;
    bool done = false;
    MakeResult made;
  };
  using SlotPointer = std::shared_ptr<Slot>;

  ProgramPointer fill(const std::string& key, Slot& slot, const Factory& factory);
  void complete(const std::string& key, Slot& slot, MakeResult made, bool keep);
  void evict_down_to(std::uint64_t size);

  mutable os::Mutex mutex_;
  NameMap<SlotPointer> slots_;
  std::atomic<std::uint64_t> limit_;
  memory_use use_;
  std::atomic<std::uint64_t> clock_ = 1;
};

} // namespace syclcache
