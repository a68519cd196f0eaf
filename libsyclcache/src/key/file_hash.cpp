#include "key/file_hash.hpp"

#include "os/blocked_signals.hpp"
#include "os/buffer.hpp"
#include "os/file.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace syclcache {
namespace {

/// Small enough to stay in the processor's cache between the read and the hashing. Keys depend on
/// it.
constexpr std::uint64_t piece_size = std::uint64_t{128} << 10;

/// Less work than this is not worth a thread.
constexpr std::uint64_t pieces_for_a_thread = 16;
constexpr std::uint64_t most_threads = 4;

} // namespace

Digest hash_file(const std::string& path) {
  const auto file = os::File::open(path, os::Links::Follow);
  if (!file) {
    os::throw_errno("open", path);
  }
  const std::uint64_t size = file->status().size;
  std::vector<Digest> digests((size + piece_size - 1) / piece_size);
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    Buffer buffer(piece_size);
    for (std::uint64_t index = next++; index < digests.size(); index = next++) {
      const auto piece = buffer.span().first(std::min(piece_size, size - index * piece_size));
      file->read_exactly(piece, index * piece_size);
      digests[index] = Digest::of({piece.data(), piece.size()});
    }
  };
  std::vector<std::future<void>> others;
  {
    // So that our threads are never chosen for one of the host's signals.
    const os::BlockedSignals blocked(os::all_signals());
    while (others.size() + 1 < std::min(digests.size() / pieces_for_a_thread, most_threads)) {
      // Where no thread can be started, get() does the work.
      others.push_back(std::async(std::launch::async | std::launch::deferred, work));
    }
  }
  work();
  for (std::future<void>& other : others) {
    other.get();
  }
  return Digest::of(
      {reinterpret_cast<const char*>(digests.data()), digests.size() * sizeof(Digest)});
}

} // namespace syclcache
