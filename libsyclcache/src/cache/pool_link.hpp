#pragma once

#include "cache/builder.hpp"
#include "cache/device_profile.hpp"
#include "cache/journal.hpp"
#include "config/settings.hpp"
#include "os/fork.hpp"

#include <memory>
#include <set>
#include <vector>

#include <unistd.h>

// The program's side of building ahead. The pool is a process that keeps programs' profiles, and
// has workers build what they are likely to ask for next: see tools/ahead/pool.hpp.
namespace syclcache {

/// The names of the fields with which a program greets the pool.
namespace greeting_field {
inline constexpr std::string_view program = "program";
inline constexpr std::string_view executable = "executable";
inline constexpr std::string_view process = "process";
inline constexpr std::string_view summary_file = "summary";
} // namespace greeting_field

/// Tells the pool what this process asks for. Until the first miss it only lists the hits in
/// memory, so a warm run starts nothing. No failure reaches the caller. It may be shared between
/// threads.
class PoolLink {
public:
  /// The settings must outlive the link.
  explicit PoolLink(const Settings& settings) : settings_(settings) {}

  bool is_on() const { return settings_.ahead && settings_.mode == Mode::On; }

  void note_hit(const Digest& key) noexcept;
  /// Starts the pool or joins it, if that is still to do. `whole` is the request of which this one
  /// is a part, or null.
  void note_miss(const BuildRequest& request, const BuildRequest* whole, const Key& key,
                 const DeviceProfile& device, const Builder& builder) noexcept;
  void note_failure(const Key& key) noexcept;
  /// Notes that the program is about to allocate memory on a device. If it may need what workers
  /// hold, this waits for them to leave.
  void note_allocation(std::uint64_t bytes) noexcept;
  void note_exit() noexcept;

  /// Returns whether workers are building ahead of this process.
  bool is_helped();

private:
  /// Holds what one journal has been told.
  struct Connection {
    explicit Connection(const os::File& file) : journal(file) {}

    JournalWriter journal;
    pid_t process = ::getpid();
    std::vector<const DeviceProfile*> devices;
    std::vector<Digest> images;
  };

  /// Returns the connection, or null if there is none that the pool still reads.
  Connection* connection();
  Connection& connect();
  /// Returns whether the key is new, and a profile has room for it.
  bool remember(const Digest& key);

  const Settings& settings_;
  os::Mutex mutex_;
  /// These are the keys of all requests so far, as many as a profile holds.
  std::vector<Digest> keys_;
  std::set<Digest> known_keys_;
  std::unique_ptr<Connection> connection_;
  bool has_given_up_ = false;
  /// This counts all allocations, whether or not they have been freed since.
  std::atomic<std::uint64_t> allocated_ = 0;
  /// This is the least PresentDevice::shared_memory_size() of the devices that have missed.
  std::atomic<std::uint64_t> shared_memory_size_ = UINT64_MAX;
};

} // namespace syclcache
