#include "os/file_lock.hpp"

#include "os/cancellation.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

using namespace std::chrono_literals;

// The descriptors that hold locks, each plus one; 0 is a free slot. A table without a mutex can be
// read in a forked child whatever the other threads were doing. A lock that finds no slot still
// works, but a child may then keep it alive after its holder's death.
constinit std::array<std::atomic<int>, 256> locked_descriptors{};

/// The child shares each open file description, and with it the lock. Its descriptors are pointed
/// elsewhere, not closed, because File objects in the child still own the numbers.
void drop_locks_in_child() {
  const PreservedErrno preserved;
  for (std::atomic<int>& slot : locked_descriptors) {
    if (const int descriptor = slot.exchange(0) - 1; descriptor >= 0) {
      if (const int harmless = ::open("/", O_PATH | O_CLOEXEC); harmless >= 0) {
        ::dup3(harmless, descriptor, O_CLOEXEC);
        ::close(harmless);
      }
    }
  }
}

std::atomic<int>* register_for_fork(int descriptor) {
  [[maybe_unused]] static const int once = ::pthread_atfork(nullptr, nullptr, drop_locks_in_child);
  for (std::atomic<int>& slot : locked_descriptors) {
    if (int free = 0; slot.compare_exchange_strong(free, descriptor + 1)) {
      return &slot;
    }
  }
  return nullptr;
}

int apply(int descriptor, int command, flock& range) {
  return uninterrupted([&] { return system_calls.lock(descriptor, command, &range); });
}

} // namespace

FileLock::FileLock(const File& file, Duration patience)
    : descriptor_(file.descriptor()), fork_slot_(register_for_fork(descriptor_)) {
  const Stopwatch waited;
  for (Duration pause = 50us;; pause = std::min<Duration>(2 * pause, 2ms)) {
    flock whole_file{.l_type = F_WRLCK};
    held_ = apply(descriptor_, F_OFD_SETLK, whole_file) == 0;
    is_busy_ = !held_ && (errno == EAGAIN || errno == EACCES);
    if (!is_busy_ || waited.elapsed() >= patience) {
      return;
    }
    sleep_uncancelled(pause);
  }
}

FileLock::~FileLock() {
  if (held_) {
    flock whole_file{.l_type = F_UNLCK};
    apply(descriptor_, F_OFD_SETLK, whole_file);
  }
  if (fork_slot_ != nullptr) {
    int ours = descriptor_ + 1;
    fork_slot_->compare_exchange_strong(ours, 0);
  }
}

LastingLock::LastingLock(const File& file)
    : mapping_(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor(), 0)),
      creator_(::getpid()) {
  flock whole_file{.l_type = F_WRLCK};
  held_ = mapping_ != MAP_FAILED && ::madvise(mapping_, 1, MADV_DONTFORK) == 0 &&
          apply(file.descriptor(), F_OFD_SETLK, whole_file) == 0;
}

LastingLock::~LastingLock() {
  // A forked child may have something else at that address.
  if (mapping_ != MAP_FAILED && creator_ == ::getpid()) {
    ::munmap(mapping_, 1);
  }
}

bool is_unlocked(const File& file) {
  flock whole_file{.l_type = F_RDLCK};
  return apply(file.descriptor(), F_OFD_GETLK, whole_file) == 0 && whole_file.l_type == F_UNLCK;
}

} // namespace syclcache::os
