#include "os/file.hpp"

#include "os/bytes.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

using namespace std::chrono_literals;

Time time_of(const timespec& time) {
  // Files can carry any date, and nanoseconds in 64 bits end in the year 2262.
  constexpr time_t last_second = 9'000'000'000;
  const std::chrono::seconds seconds(std::clamp<time_t>(time.tv_sec, 0, last_second));
  return Time(seconds + Duration(time.tv_nsec));
}

FileStatus convert(const struct stat& status) {
  return {.kind = S_ISREG(status.st_mode)   ? FileKind::Regular
                  : S_ISDIR(status.st_mode) ? FileKind::Directory
                                            : FileKind::Other,
          .size = static_cast<std::uint64_t>(status.st_size),
          .permissions = status.st_mode & 07777,
          .owner = status.st_uid,
          .group = status.st_gid,
          .device = status.st_dev,
          .inode = status.st_ino,
          .modified = time_of(status.st_mtim),
          .changed = time_of(status.st_ctim)};
}

bool exceeds_file_size_limit(std::uint64_t end) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
         end > limit.rlim_cur;
}

/// Lists the descriptors that hold locks, each plus one; 0 is a free slot. A table without a mutex
/// can be read in a forked child whatever the other threads were doing. A lock that finds no slot
/// still works, but a child may then keep it alive after its holder's death.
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

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    const PreservedErrno preserved;
    system_calls.close(descriptor_);
  }
}

std::optional<File> File::try_open(int directory, const char* name, std::string_view path,
                                   int flags, mode_t mode) {
  File file(-1, std::string(path));
  file.descriptor_ = uninterrupted([&] {
    return system_calls.open(directory, name, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, mode);
  });
  // A host that has closed its standard output may still print, and would do so into our file.
  if (file.descriptor_ >= 0 && file.descriptor_ <= STDERR_FILENO && (flags & O_ACCMODE) != 0) {
    file = File(system_calls.duplicate(file.descriptor_), file.path_);
  }
  if (file.descriptor_ < 0) {
    return std::nullopt;
  }
  return file;
}

std::optional<File> File::open(const std::string& path, Links links) {
  auto file =
      try_open(AT_FDCWD, path.c_str(), path, O_RDONLY | (links == Links::Refuse ? O_NOFOLLOW : 0));
  if (!file && !errno_says_absent()) {
    throw_errno("open", path);
  }
  return file;
}

File File::open_for_append(const std::string& path) {
  auto file = try_open(AT_FDCWD, path.c_str(), path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (!file) {
    throw_errno("write to", path);
  }
  return std::move(*file);
}

FileStatus File::status() const {
  struct stat status{};
  if (uninterrupted([&] { return system_calls.status(descriptor_, &status); }) != 0) {
    throw_errno("examine", path_);
  }
  return convert(status);
}

std::size_t File::read_at(std::span<char> bytes, std::uint64_t offset) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = uninterrupted([&] {
      return system_calls.read(descriptor_, bytes.data() + done, bytes.size() - done,
                               static_cast<off_t>(offset + done));
    });
    if (count < 0) {
      throw_errno("read", path_);
    }
    if (count == 0) {
      break;
    }
    done += count;
  }
  return done;
}

void File::read_exactly(std::span<char> bytes, std::uint64_t offset) const {
  if (read_at(bytes, offset) != bytes.size()) {
    throw FormatError("the file was cut short while it was being read");
  }
}

void File::write_at(std::string_view bytes, std::uint64_t offset) const {
  if (exceeds_file_size_limit(offset + bytes.size())) {
    errno = EFBIG;
    throw_errno("write", path_);
  }
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      return system_calls.write(descriptor_, bytes.data(), bytes.size(),
                                static_cast<off_t>(offset));
    });
    if (count <= 0) {
      errno = count == 0 ? EIO : errno;
      throw_errno("write", path_);
    }
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::append(std::string_view bytes) const {
  const FileStatus before = status();
  if (before.kind == FileKind::Regular) {
    // With O_APPEND, Linux ignores the offset. It serves only to check the size limit.
    write_at(bytes, before.size);
  } else if (uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); }) < 0) {
    throw_errno("write", path_);
  }
}

void File::flush() const {
  const auto close_a_copy = [this] {
    const int copy = system_calls.duplicate(descriptor_);
    return copy < 0 ? copy : system_calls.close(copy);
  };
  if (uninterrupted(close_a_copy) != 0) {
    throw_errno("write", path_);
  }
}

bool File::touch() const {
  return uninterrupted([&] { return system_calls.touch(descriptor_, nullptr); }) == 0;
}

void File::set_modified(Time time) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const timespec times[] = {{0, UTIME_OMIT},
                            {seconds.time_since_epoch().count(), (time - seconds).count()}};
  uninterrupted([&] { return system_calls.touch(descriptor_, times); });
}

void File::set_permissions(mode_t permissions) const {
  uninterrupted([&] { return system_calls.change_mode(descriptor_, permissions); });
}

bool File::set_owner(uid_t owner, gid_t group) const {
  return uninterrupted([&] { return system_calls.change_owner(descriptor_, owner, group); }) == 0;
}

bool errno_says_absent() {
  return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
}

std::optional<FileStatus> status_at(int directory, const char* name, std::string_view path,
                                    Links links) {
  struct stat status{};
  const int flags = links == Links::Refuse ? AT_SYMLINK_NOFOLLOW : 0;
  if (uninterrupted([&] { return system_calls.status_at(directory, name, &status, flags); }) == 0) {
    return convert(status);
  }
  if (!errno_says_absent()) {
    throw_errno("examine", path);
  }
  return std::nullopt;
}

std::optional<FileStatus> status_of(const std::string& path, Links links) {
  return status_at(AT_FDCWD, path.c_str(), path, links);
}

std::optional<std::string> read_file(const std::string& path, std::size_t max_size) {
  const auto file = File::open(path, Links::Follow);
  if (!file) {
    return std::nullopt;
  }
  const FileStatus status = file->status();
  if (status.kind != FileKind::Regular) {
    errno = status.kind == FileKind::Directory ? EISDIR : ESPIPE;
    throw_errno("read", path);
  }
  // The size is only a first guess: files grow, and those in /proc claim to be empty.
  std::string content;
  for (std::size_t guess = status.size; guess <= max_size;) {
    const std::size_t done = content.size();
    content.resize(guess + 1);
    content.resize(done + file->read_at(std::span(content).subspan(done), done));
    if (content.size() <= guess) {
      return content;
    }
    guess = guess == max_size ? guess + 1 : std::min(2 * guess + 4096, max_size);
  }
  errno = EFBIG;
  throw_errno(concat("read more than ", max_size, " bytes of"), path);
}

std::string absolute_path(std::string_view path) {
  if (path.starts_with('/')) {
    return std::string(path);
  }
  char directory[PATH_MAX];
  if (::getcwd(directory, sizeof directory) == nullptr) {
    throw_errno("find the working directory for", path);
  }
  while (path.starts_with("./")) {
    path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  }
  return path.empty() || path == "." ? directory : concat(directory, '/', path);
}

FileLock::FileLock(const File& file, Duration timeout)
    : descriptor_(file.descriptor()), fork_slot_(register_for_fork(descriptor_)) {
  const Stopwatch waited;
  for (Duration pause = 50us;; pause = std::min<Duration>(2 * pause, 2ms)) {
    flock whole_file{.l_type = F_WRLCK};
    held_ = apply(descriptor_, F_OFD_SETLK, whole_file) == 0;
    is_busy_ = !held_ && (errno == EAGAIN || errno == EACCES);
    if (!is_busy_ || waited.elapsed() >= timeout) {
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

MappedLock::MappedLock(const File& file)
    : mapping_(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor(), 0)),
      creator_(::getpid()) {
  flock whole_file{.l_type = F_WRLCK};
  held_ = mapping_ != MAP_FAILED && ::madvise(mapping_, 1, MADV_DONTFORK) == 0 &&
          apply(file.descriptor(), F_OFD_SETLK, whole_file) == 0;
}

MappedLock::~MappedLock() {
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
