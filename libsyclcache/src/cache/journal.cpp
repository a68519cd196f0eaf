#include "cache/journal.hpp"

#include "key/fields.hpp"
#include "os/process.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <atomic>

#include <fcntl.h>
#include <sys/mman.h>

namespace syclcache {

/// The notes follow the header. The program changes the first three members, and the pool the
/// others.
struct JournalMapping::Header {
  std::atomic<std::uint64_t> size;
  std::atomic<std::uint64_t> allocated;
  std::atomic<bool> has_ended;
  std::atomic<std::chrono::steady_clock::time_point> last_read;
  std::atomic<bool> is_device_shared;
  std::atomic<bool> is_abandoned;
  std::atomic<bool> is_helped;
};

namespace {

/// The file is sparse, and the reader frees what it has taken. So this much memory is used only if
/// the pool stands still.
constexpr std::uint64_t journal_size = std::uint64_t{256} << 20;
/// Mappings grow, and memory is freed, in steps of this size. It is a multiple of any page's.
constexpr std::uint64_t journal_step = 64 << 10;
constexpr std::chrono::seconds longest_silence{5};
constexpr std::uint64_t notes_offset = sizeof(JournalMapping::Header);

} // namespace

JournalMapping::JournalMapping(const os::File& file)
    : file_size_(file.status().size), size_(journal_step),
      start_(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0)) {
  if (start_ == MAP_FAILED) {
    os::throw_errno("map", file.path());
  }
  ::madvise(start_, size_, MADV_DONTFORK);
}

JournalMapping::~JournalMapping() {
  ::munmap(start_, size_);
}

char* JournalMapping::reach(std::uint64_t size) {
  if (size > file_size_ - notes_offset) {
    return nullptr;
  }
  if (notes_offset + size > size_) {
    const std::size_t larger = (((notes_offset + size) / journal_step) + 1) * journal_step;
    void* moved = ::mremap(start_, size_, larger, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
      return nullptr;
    }
    start_ = moved;
    size_ = larger;
  }
  return static_cast<char*>(start_) + notes_offset;
}

os::File JournalWriter::create_file() {
  os::File file = os::create_memory_file("syclcache-journal");
  // Unlike ftruncate, this fails without a signal under a limit on the size of files.
  file.write_at(std::string(1, '\0'), journal_size - 1);
  return file;
}

os::File JournalWriter::open_for_reader(const os::File& file) {
  const int descriptor = os::system_calls.open(
      AT_FDCWD, concat("/proc/thread-self/fd/", file.descriptor()).c_str(), O_RDWR | O_CLOEXEC, 0);
  if (descriptor < 0) {
    os::throw_errno("open", file.path());
  }
  return {descriptor, file.path()};
}

JournalWriter::JournalWriter(const os::File& file)
    : mapping_(file), lock_(file), capacity_(file.status().size) {
  if (!lock_.held()) {
    os::throw_errno("lock", file.path());
  }
  mapping_.header().last_read = std::chrono::steady_clock::now();
}

void JournalWriter::append(std::string_view name, std::string_view value) {
  std::string note;
  append_field(note, name, value);
  const std::uint64_t size = mapping_.header().size;
  if (char* notes = mapping_.reach(size + note.size())) {
    std::ranges::copy(note, notes + size);
    mapping_.header().size = size + note.size();
  }
}

bool JournalWriter::has_ample_room(std::uint64_t size) const {
  return mapping_.header().size + size < capacity_ - (capacity_ / 8);
}

void JournalWriter::end() {
  mapping_.header().has_ended = true;
}

bool JournalWriter::is_abandoned() const {
  return mapping_.header().is_abandoned ||
         std::chrono::steady_clock::now() - mapping_.header().last_read.load() > longest_silence;
}

void JournalWriter::set_allocated(std::uint64_t bytes) {
  mapping_.header().allocated = bytes;
}

bool JournalWriter::is_device_shared() const {
  return mapping_.header().is_device_shared;
}

bool JournalWriter::is_helped() const {
  return mapping_.header().is_helped;
}

JournalReader::~JournalReader() {
  set_helped(false);
  mapping_.header().is_abandoned = true;
}

std::string JournalReader::take() {
  mapping_.header().last_read = std::chrono::steady_clock::now();
  const std::uint64_t size = mapping_.header().size;
  const char* notes = size > taken_ ? mapping_.reach(size) : nullptr;
  if (notes == nullptr) {
    return {};
  }
  std::string taken(notes + taken_, notes + size);
  taken_ = size;
  if (size > 2 * journal_step) {
    ::fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, journal_step,
                static_cast<off_t>(((size / journal_step) - 1) * journal_step));
  }
  return taken;
}

bool JournalReader::has_ended() const {
  return mapping_.header().has_ended || os::is_unlocked(file_);
}

std::uint64_t JournalReader::allocated() const {
  return mapping_.header().allocated;
}

void JournalReader::set_device_shared(bool is_shared) {
  mapping_.header().is_device_shared = is_shared;
}

void JournalReader::set_helped(bool is_helped) {
  mapping_.header().is_helped = is_helped;
}

} // namespace syclcache
