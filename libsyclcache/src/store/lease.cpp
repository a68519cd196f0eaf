#include "store/lease.hpp"

#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include <poll.h>
#include <termios.h>
#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

bool terminal_takes_output() {
  termios modes{};
  if (::tcgetattr(STDERR_FILENO, &modes) != 0) {
    return false;
  }
  // With `stty tostop` the user has asked for no output from jobs in the background.
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  if ((modes.c_lflag & TOSTOP) != 0 && foreground > 0 && foreground != ::getpgrp()) {
    return false;
  }
  // A write would block after Ctrl-S, or where nobody reads the other side.
  pollfd terminal{.fd = STDERR_FILENO, .events = POLLOUT};
  return ::poll(&terminal, 1, 0) == 1 && terminal.revents == POLLOUT;
}

/// If more holders than this die in a row, the build itself is killing them.
constexpr unsigned max_generations = 64;

constexpr os::Duration shortest_poll_interval = 8ms;

constinit thread_local unsigned leases_of_this_thread = 0;

enum class LeaseWaitResult { Finished, Dead, OutOfTime };

struct LeaseState {
  std::string line;
  bool owner_is_dead = false;
};

std::optional<os::Directory> shard_for(const Tree& tree, const Digest& key) {
  return tree.directory().open_directory(shard_name(shard_of(key)));
}

/// Reads a lease file. Returns nothing if it is gone, or cannot be read.
std::optional<LeaseState> read_lease_state(const os::Directory& shard, const std::string& name) {
  try {
    const auto file = shard.open_file(name, os::Access::Read);
    if (!file) {
      return std::nullopt;
    }
    const std::string line = read_lease_line(*file);
    return LeaseState{line, owner_is_dead(shard, *file, line.substr(0, line.find(' ')))};
  } catch (const std::system_error& error) {
    if (error.code().value() == EACCES) {
      // Another member of a shared root has not yet given it its permissions.
      return LeaseState{};
    }
    // Not every file system says ESTALE of an open file that another host has removed.
    log::debug(error.what());
    return std::nullopt;
  }
}

bool is_held_by_this_process(const os::Directory& shard, std::string_view line) {
  return line.find(concat(' ', ::getpid(), ' ')) == line.find(' ') &&
         (line.starts_with('-') || line.starts_with(host_tag(shard)));
}

/// Measures how long a holder has shown no sign of life. It uses our own clock, since the holder's
/// may disagree.
class SilenceTimer {
public:
  explicit SilenceTimer(os::Duration takeover) : longest_step_(takeover / 2) {}

  /// Returns the time so far. A batch system or a hypervisor that has paused us may have paused the
  /// holder too, so no single gap between two polls is enough to take it for dead.
  os::Duration so_far() {
    return total_ += std::min(std::exchange(step_, {}).elapsed(), longest_step_);
  }

private:
  os::Duration longest_step_;
  os::Duration total_{};
  os::Stopwatch step_;
};

/// These start the word of a lease's line that names a worker, while it builds and afterwards. The
/// word goes on with its process id, a dot and its process id namespace.
constexpr std::string_view building_worker = " idle=";
constexpr std::string_view finished_worker = " done=";

/// Returns the word. Its length is always the same, since a line is written over the one before.
std::string worker_word(std::string_view start, pid_t worker) {
  constexpr std::size_t word_size = 32;
  std::string word = concat(start, worker, '.', os::namespace_id("pid"));
  word.resize(word_size, ' ');
  return word;
}

/// Judges whether the worker that a lease names gets too little of a core to be worth the wait.
class WorkerWatch {
public:
  bool is_starved(const os::Directory& shard, std::string_view line) {
    if (line.find(finished_worker) != std::string_view::npos) {
      return (storing_ ? *storing_ : storing_.emplace()).elapsed() > time_to_store;
    }
    const std::size_t word = line.find(building_worker);
    if (word == std::string_view::npos) {
      return false;
    }
    const std::vector<std::string> parts = split(line.substr(word + building_worker.size()), ". ");
    const bool is_in_sight = parts.size() > 1 && line.starts_with(host_tag(shard)) &&
                             parts[1] == os::namespace_id("pid");
    const auto worker = static_cast<pid_t>(is_in_sight ? parse_unsigned(parts[0]).value_or(0) : 0);
    const auto used = os::processor_time_of(worker);
    if (!used) {
      return waited_.elapsed() > time_to_name_worker;
    }
    if (std::exchange(worker_, worker) != worker) {
      used_at_start_ = *used;
      waited_ = {};
    }
    const os::Duration waited = waited_.elapsed();
    return waited - (*used - used_at_start_) > time_to_be_scheduled + waited / 8;
  }

private:
  static constexpr os::Duration time_to_name_worker = 2ms;
  static constexpr os::Duration time_to_be_scheduled = 25ms;
  static constexpr os::Duration time_to_store = 500ms;

  os::Stopwatch waited_;
  pid_t worker_ = 0;
  os::Duration used_at_start_{};
  std::optional<os::Stopwatch> storing_;
};

/// Sleeps in proportion to the wait so far: a short build is not overslept, and a long one is not
/// accompanied by a storm of requests to the file server.
void pause_between_polls(const os::Stopwatch& waited, const std::string& lease_path) {
  throw_if_interrupted();
  const os::Duration pause = std::clamp<os::Duration>(waited.elapsed() / 16, 1ms, 250ms);
  // A full poll takes a dozen calls, which many waiters would take out of the builder's time.
  for (const os::Stopwatch paused; paused.elapsed() < shortest_poll_interval;) {
    std::this_thread::sleep_for(pause);
    if (::access(lease_path.c_str(), F_OK) != 0) {
      return;
    }
  }
}

/// Watches one generation of a lease until there is something to do. No file is open while it
/// sleeps.
LeaseWaitResult watch(const Tree& tree, const Digest& key, unsigned generation,
                      const LeaseTiming& timing, const os::Stopwatch& waited) {
  std::string last_line;
  SilenceTimer silence(timing.takeover);
  WorkerWatch worker;
  const std::string path =
      concat(tree.path(), '/', shard_name(shard_of(key)), '/', lease_name(key, generation));
  for (;; pause_between_polls(waited, path)) {
    // Opening both anew makes an NFS client ask the server, also about the entry that it
    // remembers as not found.
    const auto shard = shard_for(tree, key);
    const std::string name = lease_name(key, generation);
    if (!shard) {
      return LeaseWaitResult::Finished;
    }
    auto seen = read_lease_state(*shard, name);
    // An absence or a silence may be no more than what this host remembers of the file.
    if (!seen || (seen->line == last_line && silence.so_far() > timing.takeover / 4)) {
      os::refresh_name(*shard, name);
      seen = read_lease_state(*shard, name);
    }
    if (!seen) {
      return LeaseWaitResult::Finished;
    }
    if (seen->line != last_line) {
      last_line = seen->line;
      silence = SilenceTimer(timing.takeover);
    }
    if (seen->owner_is_dead || silence.so_far() > timing.takeover ||
        worker.is_starved(*shard, last_line) || shard->status_of(lease_name(key, generation + 1))) {
      // A holder that finished after we opened its file has let go of the lock too.
      return shard->status_of(name) ? LeaseWaitResult::Dead : LeaseWaitResult::Finished;
    }
    if (waited.elapsed() >= timing.wait) {
      return LeaseWaitResult::OutOfTime;
    }
    if (waited.elapsed() > timing.notice && !is_held_by_this_process(*shard, last_line)) {
      print_wait_notice();
    }
  }
}

} // namespace

void print_wait_notice() noexcept {
  constexpr std::string_view line =
      "syclcache: waiting for another process that is building the same device code\n";
  // It holds an id and not a flag, so that a forked child speaks for itself.
  static constinit std::atomic<pid_t> told_by = 0;
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  // The job may go into the background between the check and the write, and must not stop then.
  const os::BlockedSignals blocked(os::only_signal(SIGTTOU));
  const pid_t self = ::getpid();
  if (told_by != self && terminal_takes_output() && told_by.exchange(self) != self) {
    os::uninterrupted([&] { return ::write(STDERR_FILENO, line.data(), line.size()); });
  }
}

void print_wait_notice_if_long(os::Duration waited) noexcept {
  if (waited > long_wait) {
    print_wait_notice();
  }
}

/// Runs a thread that calls a function at intervals.
class Lease::Heartbeat {
public:
  Heartbeat(std::function<void()> beat, os::Duration interval) : beat_(std::move(beat)) {
    // So that our thread is never chosen for one of the host's signals.
    const os::BlockedSignals blocked(os::all_signals());
    thread_ = std::thread([this, interval] { run(interval); });
  }

  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  ~Heartbeat() {
    stop();
    const os::DeferredCancellation deferred;
    thread_.join();
  }

  /// From now on the file is left alone.
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
  }

private:
  void run(os::Duration interval) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, interval, [this] { return stopping_; })) {
      try {
        beat_();
      } catch (const std::exception& error) {
        log::debug(error.what());
      }
    }
  }

  std::function<void()> beat_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

std::unique_ptr<Lease> Lease::acquire(const Tree& tree, const Digest& key,
                                      const LeaseTiming& timing) {
  const bool is_nested = leases_of_this_thread > 0;
  const LeaseTiming own_timing{is_nested ? os::Duration::zero() : timing.wait, timing.takeover,
                               timing.notice};
  const os::Stopwatch waited;
  for (unsigned generation = 0; generation < max_generations; ++generation) {
    if (CreatedFile created = tree.create_in_shard(shard_of(key), lease_name(key, generation));
        created.file) {
      // The caller is going to look for the entry, which this host may remember as not found.
      os::refresh_name(created.shard, entry_name(key));
      return std::make_unique<Lease>(tree, std::move(created), key, generation, timing.takeover);
    }
    log::debug(is_nested ? "not waiting, inside another build, for " : "waiting for ", key.hex(),
               ", which someone else is building");
    const LeaseWaitResult result = watch(tree, key, generation, own_timing, waited);
    if (result == LeaseWaitResult::OutOfTime && !is_nested) {
      log::warning("gave up waiting for ", key.hex(), "; lease_wait sets how long");
    }
    if (result != LeaseWaitResult::Dead) {
      if (const auto shard = shard_for(tree, key)) {
        os::refresh_name(*shard, entry_name(key));
      }
      break;
    }
    log::debug("the builder of ", key.hex(), " is dead, stopped or starved");
  }
  return nullptr;
}

std::unique_ptr<Lease> Lease::acquire_for_worker(const Tree& tree, const Digest& key,
                                                 os::Duration takeover) {
  for (unsigned generation = 0; generation < max_generations; ++generation) {
    const std::string name = lease_name(key, generation);
    CreatedFile created = tree.create_in_shard(shard_of(key), name);
    if (created.file) {
      os::refresh_name(created.shard, entry_name(key));
      return std::make_unique<Lease>(tree, std::move(created), key, generation, takeover, true);
    }
    if (const auto seen = read_lease_state(created.shard, name); !seen || !seen->owner_is_dead) {
      break;
    }
  }
  return nullptr;
}

void Lease::note_worker(pid_t worker) noexcept {
  end_line_with(building_worker, worker);
}

void Lease::note_worker_is_done() noexcept {
  // Only this thread changes it.
  if (!line_end_.empty()) {
    end_line_with(finished_worker, 0);
  }
}

void Lease::end_line_with(std::string_view start, pid_t worker) noexcept try {
  {
    const std::lock_guard lock(line_mutex_);
    line_end_ = worker_word(start, worker);
  }
  beat();
} catch (const std::exception& error) {
  log::debug(error.what());
}

Lease::Lease(Tree tree, CreatedFile created, const Digest& key, unsigned generation,
             os::Duration takeover, bool is_for_worker)
    : tree_(std::move(tree)), key_(key), generation_(generation), creator_(::getpid()),
      lock_(std::in_place, *created.file),
      line_end_(is_for_worker ? worker_word(building_worker, 0) : "") {
  try {
    // Without the lock, a waiter on this host must not go by it.
    line_start_ = concat(lock_->held() ? host_tag(created.shard) : "-", ' ', creator_, ' ');
    write_line(*created.file);
    heartbeat_ =
        std::make_unique<Heartbeat>([this] { beat(); }, std::min(takeover / 8, longest_heartbeat));
  } catch (...) {
    created.shard.try_remove_file(lease_name(key, generation));
    throw;
  }
  ++leases_of_this_thread;
}

Lease::~Lease() {
  release();
}

void Lease::write_line(const os::File& file) {
  const std::lock_guard lock(line_mutex_);
  file.write_at(concat(line_start_, ++beats_, line_end_, '\n'), 0);
}

void Lease::beat() {
  const auto shard = shard_for(tree_, key_);
  const auto file =
      shard ? shard->open_file(lease_name(key_, generation_), os::Access::ReadWrite) : std::nullopt;
  // Somebody may have taken us for dead, and the name may be another's by now. Closing the file
  // makes a network file system send the line.
  if (file && read_lease_line(*file).starts_with(line_start_)) {
    write_line(*file);
  }
}

bool Lease::remove_files() const noexcept try {
  const auto shard = shard_for(tree_, key_);
  for (unsigned generation = 0; shard && generation <= generation_; ++generation) {
    shard->try_remove_file(lease_name(key_, generation));
  }
  return shard.has_value();
} catch (const std::exception& error) {
  log::debug(error.what());
  return false;
}

void Lease::release() noexcept {
  if (!lock_) {
    return;
  }
  leases_of_this_thread -= leases_of_this_thread > 0 ? 1 : 0;
  if (creator_ != ::getpid()) {
    // A forked child has no heartbeat thread to stop. It keeps the object, so that leak checkers
    // find it in use.
    [[maybe_unused]] static Heartbeat* volatile inherited = nullptr;
    inherited = heartbeat_.release();
  } else {
    heartbeat_->stop();
    // A lease that stays makes other hosts wait, so a passing failure is worth a second try.
    if (!remove_files()) {
      remove_files();
    }
    try {
      // A dead holder may have begun to write the entry.
      if (const auto shard = generation_ > 0 ? tree_.scan(shard_of(key_)) : std::nullopt) {
        remove_stale_files(*shard);
      }
    } catch (const std::exception& error) {
      log::debug(error.what());
    }
  }
  // The name has gone before the lock does, or a waiter would take us for dead.
  lock_.reset();
}

} // namespace syclcache
