#pragma once

#include "store/tree.hpp"
#include "store/wait_notice.hpp"
#include "store/work_file.hpp"

#include <memory>
#include <optional>

namespace syclcache {

struct LeaseTiming {
  /// The longest wait for a holder that lives.
  os::Duration wait;
  /// How long a holder may show no sign of life.
  os::Duration takeover;
  /// After this long, a process that waits for another says so on its terminal.
  os::Duration notice = long_wait;
};

/// Tells other threads, processes and hosts that a key is being built, so that they wait for the
/// entry. It only saves work: whatever goes wrong with it ends in a build.
///
/// A lease file has one line: the holder's host tag, its process id and a counter that it raises
/// while it lives. A dead holder's file is never replaced, since two waiters could then both
/// succeed. Instead they race to create the next generation, which O_EXCL gives to one of them.
///
/// Neither a holder nor a waiter keeps a descriptor, which the host might close and use again.
class Lease {
public:
  /// Takes the lease, or waits until its holder is done or the time is up and returns null. Either
  /// way the entry may exist by now. Where a program defers signals, one
  /// ends the wait with Interrupted.
  ///
  /// A waiter does not ask again when a holder leaves no entry behind. Its build failed or could
  /// not be stored, and a thousand ranks should then build side by side and not in turn.
  ///
  /// A thread that holds a lease does not wait for another: the holder may be this very thread, or
  /// be about to ask for what this one holds. Release a lease on the thread that has taken it.
  static std::unique_ptr<Lease> acquire(const Tree& tree, const Digest& key,
                                        const LeaseTiming& timing);

  Lease(Tree tree, CreatedFile created, const Digest& key, unsigned generation,
        os::Duration takeover);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Gives it up. Destruction does so too, but then has to wait for a thread to wake and end.
  void release() noexcept;

private:
  class Heartbeat;

  void write_line(const os::File& file);
  void beat();
  /// Returns whether it has reached the shard.
  bool remove_files() const noexcept;

  Tree tree_;
  Digest key_;
  unsigned generation_;
  /// A forked child must leave its parent's lease alone.
  pid_t creator_;
  /// Empty once the lease has been released.
  std::optional<os::LastingLock> lock_;
  /// The line without its counter.
  std::string line_start_;
  std::uint64_t beats_ = 0;
  std::unique_ptr<Heartbeat> heartbeat_;
};

} // namespace syclcache
