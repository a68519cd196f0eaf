#pragma once

#include "os/clock.hpp"
#include "store/tree.hpp"
#include "store/work_file.hpp"

#include <memory>
#include <mutex>
#include <optional>

// This header makes sure that, of all who need the same build at once, one builds and the others
// wait.
namespace syclcache {

/// A program that stands still for longer than this seems to hang.
inline constexpr os::Duration long_wait = std::chrono::seconds(3);

/// Prints that this process is waiting for another's build, if standard error is a terminal that
/// takes the line without blocking. A process prints it only once.
void print_wait_notice() noexcept;

/// Calls print_wait_notice() if `waited` is above `long_wait`.
void print_wait_notice_if_long(os::Duration waited) noexcept;

/// Holds the time limits for waiting on a lease.
struct LeaseTiming {
  /// A waiter gives up on a live holder after this long.
  os::Duration wait;
  /// A holder that shows no sign of life for this long is taken for dead.
  os::Duration takeover;
  /// After this long, a process that waits for another says so on its terminal.
  os::Duration notice = long_wait;
};

/// Tells other threads, processes and machines that a key is being built, so that they wait for the
/// entry. A lease only saves work: if anything goes wrong with it, the waiter builds too.
///
/// A lease file has one line: the holder's host_tag(), its process id, and a counter that it raises
/// while it lives. A dead holder's file is never replaced, since two waiters could then both
/// succeed. Instead they race to create a file with the next generation number, which O_EXCL gives
/// to one of them.
///
/// A build ahead runs at idle priority, and may get no processor at all. So its line also names the
/// worker, and a waiter takes over unless it can see that process computing.
///
/// Neither a holder nor a waiter keeps a descriptor open, which the host program might close and
/// reuse.
class Lease {
public:
  /// Takes the lease. If somebody else has it, waits until they are done or the time is up, and
  /// returns null. Either way the entry may exist by now. In a program that defers signals, a
  /// signal ends the wait with Interrupted.
  ///
  /// A waiter does not try again when the holder leaves no entry behind. That build failed or could
  /// not be stored, and a thousand MPI ranks should then build side by side and not in turn.
  ///
  /// A thread that holds a lease does not wait for another, because the other's holder may be this
  /// very thread, or may be about to wait for it. Release a lease on the thread that took it.
  static std::unique_ptr<Lease> acquire(const Tree& tree, const Digest& key,
                                        const LeaseTiming& timing);

  /// Takes the lease for a build that a worker does at idle priority. Returns null at once if
  /// somebody else has it.
  static std::unique_ptr<Lease> acquire_for_worker(const Tree& tree, const Digest& key,
                                                   os::Duration takeover);

  /// Tells waiters which process has begun to compile. Until then they do not wait.
  void note_worker(pid_t worker) noexcept;
  /// Tells waiters that the worker, if one was named, has finished, and that the entry is about to
  /// be stored.
  void note_worker_is_done() noexcept;

  Lease(Tree tree, CreatedFile created, const Digest& key, unsigned generation,
        os::Duration takeover, bool is_for_worker = false);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Releases the lease. The destructor does so too, but also waits for the heartbeat thread to
  /// end.
  void release() noexcept;

private:
  class Heartbeat;

  void write_line(const os::File& file);
  void beat();
  void end_line_with(std::string_view start, pid_t worker) noexcept;
  /// Removes the lease files of all generations. Returns whether it could open their shard.
  bool remove_files() const noexcept;

  Tree tree_;
  Digest key_;
  unsigned generation_;
  /// A forked child must leave its parent's lease alone.
  pid_t creator_;
  /// This is empty once the lease has been released.
  std::optional<os::MappedLock> lock_;
  /// This is the file's line without its counter.
  std::string line_start_;
  /// This guards the next two members, and is held while the line is written.
  std::mutex line_mutex_;
  std::uint64_t beats_ = 0;
  /// This is the word that names a worker, or empty.
  std::string line_end_;
  std::unique_ptr<Heartbeat> heartbeat_;
};

} // namespace syclcache
