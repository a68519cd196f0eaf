#include "store/write_back_queue.hpp"

#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sched.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// The first bytes are the places. Each holder is a process, so their number is bounded.
constexpr off_t place_count = 128;

/// Each compile takes a few hundred MB.
constexpr int most_turns = 4;

/// Returns the byte whose lock stands for a name. It lies beyond the places, and two names almost
/// never share one.
off_t byte_for(const Digest& name) {
  return place_count + static_cast<off_t>(name.half() >> 2);
}

/// Locks one byte. Returns false if somebody else holds it.
bool lock_byte(const os::File& file, off_t byte, int command = F_OFD_SETLK) {
  struct flock range{.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
  if (os::uninterrupted(
          [&] { return os::system_calls.lock(file.descriptor(), command, &range); }) == 0) {
    return true;
  }
  if (errno != EAGAIN && errno != EACCES) {
    os::throw_errno("lock", file.path());
  }
  return false;
}

/// Each announcement of a profile locks a random byte here, beyond those of all names.
constexpr off_t first_profile_byte = off_t{3} << 61;
constexpr off_t profile_bytes = off_t{1} << 40;

/// Adds the bytes in the range that are locked.
void find_locked(const os::File& file, off_t start, off_t end, std::vector<off_t>& bytes) {
  struct flock range{.l_type = F_RDLCK, .l_start = start, .l_len = end - start};
  if (start < end && os::system_calls.lock(file.descriptor(), F_OFD_GETLK, &range) == 0 &&
      range.l_type != F_UNLCK && range.l_start >= start && range.l_start < end) {
    bytes.push_back(range.l_start);
    find_locked(file, start, range.l_start, bytes);
    find_locked(file, range.l_start + 1, end, bytes);
  }
}

bool is_held(const os::File& file, struct flock range) {
  return os::system_calls.lock(file.descriptor(), F_OFD_GETLK, &range) == 0 &&
         range.l_type != F_UNLCK;
}

} // namespace

std::optional<os::File> join_write_back_queue(const Tree& tree, const Digest& key) {
  os::File file = tree.open_bookkeeping(queue_name);
  if (!lock_byte(file, byte_for(key))) {
    return std::nullopt;
  }
  for (off_t place = 0; place < place_count; ++place) {
    if (lock_byte(file, place)) {
      return file;
    }
  }
  throw std::runtime_error(concat(place_count, " other binaries are waiting to be stored"));
}

os::File announce_profile(const Tree& tree) {
  os::File file = tree.open_bookkeeping(queue_name);
  try {
    lock_byte(file, first_profile_byte + static_cast<off_t>(os::random_number() % profile_bytes));
  } catch (const std::system_error& error) {
    log::debug("nobody will wait for the profile: ", error.what());
  }
  return file;
}

void wait_for_turn(const os::File& place) {
  cpu_set_t cores;
  const int count = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  const int turns = std::clamp(count / 2, 1, most_turns);
  const auto turn = [](std::uint64_t number) {
    return byte_for(Digest::of(concat(os::boot_id(), ' ', number)));
  };
  for (int number = 0; number < turns; ++number) {
    if (lock_byte(place, turn(number))) {
      return;
    }
  }
  lock_byte(place, turn(os::random_number() % turns), F_OFD_SETLKW);
}

void leave_write_back_queue(const os::File& place) {
  struct flock all{.l_type = F_UNLCK};
  os::system_calls.lock(place.descriptor(), F_OFD_SETLK, &all);
}

bool wait_for_write_backs(const std::string& root, os::Duration limit,
                          const std::optional<Digest>& key,
                          const std::function<void(os::Duration waited)>& on_wait) try {
  const std::string path = concat(root, '/', tree_name, '/', queue_name);
  const struct flock range{
      .l_type = F_RDLCK, .l_start = key ? byte_for(*key) : 0, .l_len = key ? 1 : place_count};
  // It is opened for each look, since the host may close our descriptors during the wait.
  std::optional<std::vector<off_t>> profiles;
  const auto is_pending = [&] {
    const auto file = os::File::open(path, os::Links::Refuse);
    if (!file) {
      return false;
    }
    if (!profiles) {
      find_locked(*file, first_profile_byte, first_profile_byte + (key ? 0 : profile_bytes),
                  profiles.emplace());
    }
    return is_held(*file, range) || std::ranges::any_of(*profiles, [&](off_t byte) {
             return is_held(*file, {.l_type = F_RDLCK, .l_start = byte, .l_len = 1});
           });
  };
  for (const os::Stopwatch waited; is_pending();) {
    if (waited.elapsed() >= limit) {
      return false;
    }
    if (on_wait) {
      on_wait(waited.elapsed());
    }
    os::sleep_uncancelled(std::clamp<os::Duration>(waited.elapsed() / 16, 2ms, 20ms));
  }
  return true;
} catch (const std::system_error& error) {
  log::debug(error.what());
  return true;
}

} // namespace syclcache
