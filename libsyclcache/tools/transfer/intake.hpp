#pragma once

#include "config/settings.hpp"
#include "os/interruption.hpp"
#include "store/draft.hpp"
#include "store/entry_check.hpp"
#include "store/size_limit.hpp"

#include <mutex>

// The one way by which an entry from elsewhere gets into a store. Programs may use the store
// meanwhile.
namespace syclcache::transfer {

enum class Admission {
  Added,
  /// It took the place of a damaged one.
  Replaced,
  /// A good entry with its key is there, and stays.
  Present,
  /// It alone would exceed the size limit.
  TooLarge,
};

struct IntakeCounts {
  std::uint64_t added = 0;
  std::uint64_t replaced = 0;
  std::uint64_t present = 0;
  std::uint64_t too_large = 0;
  /// The bytes of those added and replaced.
  std::uint64_t size = 0;
  /// Entries that had to make room.
  std::uint64_t evictions = 0;
};

/// The writable store, open for arrivals. It may be shared between threads.
class Intake {
public:
  /// Throws UnusableRoot if the mode (off, read-only), the trust rules or the permissions forbid
  /// writing. It creates the root only once there is something to put there.
  /// Without `evicts`, the caller has to keep the store within max_size().
  explicit Intake(const Settings& settings, bool evicts = true);

  /// The store's size limit; 0 is none.
  std::uint64_t max_size() const { return max_size_; }

  IntakeCounts counts() const;

private:
  friend class Arrival;

  const Tree& tree();
  Admission publish(Draft& draft, const EntryHeader& header);
  Admission count(Admission admission);

  std::string root_;
  SizeLimit proposed_;
  bool evicts_;
  std::uint64_t max_size_ = 0;
  mutable std::mutex mutex_;
  std::optional<Tree> tree_;
  IntakeCounts counts_;
};

/// One entry on its way in, for one thread. Its name comes from its own key fields. Unless finish()
/// has stored it, it leaves nothing behind, not even after a signal if the program has called
/// defer_signals_for_cleanup(). Such a signal waits for the arrival to be destroyed, so whoever
/// waits for its bytes must call throw_if_interrupted() now and then.
///
/// Members throw FormatError if the bytes are no sound entry, Interrupted, and std::system_error or
/// UnusableRoot if the store cannot be written. After that, destroy it.
class Arrival {
public:
  /// If the sender has stated a size or a key, an entry with another one counts as damaged.
  explicit Arrival(Intake& intake, std::optional<std::uint64_t> size = std::nullopt,
                   const std::optional<Digest>& key = std::nullopt);

  /// Takes no more than the entry's header announces, which the format bounds at 8.2 GiB.
  void add(std::string_view piece);

  /// Call it once.
  Admission finish();

private:
  void begin(const EntryHeader& header);

  Intake& intake_;
  EntryCheck check_;
  /// What came before the header was complete.
  std::string start_;
  /// Set once the header has shown the entry to be present or too large. Nothing is written then.
  std::optional<Admission> refusal_;
  std::optional<CleanupGuard> guard_;
  std::optional<Draft> draft_;
};

} // namespace syclcache::transfer
