#include "key/digest.hpp"

#include "key/digest_avx2.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include <xxhash.h>

namespace syclcache {
namespace {

/// hash_file() reads pieces that are small enough to stay in the processor's cache until they are
/// hashed. Keys depend on this size.
constexpr std::uint64_t piece_size = std::uint64_t{128} << 10;

/// Less work than this is not worth a thread.
constexpr std::uint64_t pieces_for_a_thread = 16;
constexpr std::uint64_t most_threads = 4;

} // namespace

Digest Digest::of(std::string_view data) {
  Digest digest;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    digest_with_avx2(data.data(), data.size(), digest.bytes.data());
    return digest;
  }
#endif
  XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(digest.bytes.data()),
                           XXH3_128bits(data.data(), data.size()));
  return digest;
}

std::optional<Digest> Digest::from_hex(std::string_view hex) {
  Digest digest;
  if (hex.size() != 2 * digest.bytes.size() || !is_hex(hex)) {
    return std::nullopt;
  }
  // Without a branch, which random digits would have the processor guess wrongly.
  const auto value_of_digit = [](char digit) { return (digit & 0xf) + 9 * (digit >> 6); };
  for (unsigned char& byte : digest.bytes) {
    byte = static_cast<unsigned char>(value_of_digit(hex[0]) << 4 | value_of_digit(hex[1]));
    hex.remove_prefix(2);
  }
  return digest;
}

std::size_t quick_hash(std::string_view data) {
  return XXH3_64bits(data.data(), data.size());
}

std::uint64_t Digest::half() const {
  return ByteReader(bytes_of(bytes)).read<std::uint64_t>();
}

std::string Digest::hex() const {
  return to_hex(bytes_of(bytes));
}

struct Digester::State {
  XXH3_state_t hash;
};

Digester::Digester() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->hash);
}

Digester::~Digester() = default;

void Digester::add(std::string_view piece) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    add_to_digest_with_avx2(&state_->hash, piece.data(), piece.size());
    return;
  }
#endif
  XXH3_128bits_update(&state_->hash, piece.data(), piece.size());
}

Digest Digester::take() {
  Digest digest;
  XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(digest.bytes.data()),
                           XXH3_128bits_digest(&state_->hash));
  XXH3_128bits_reset(&state_->hash);
  return digest;
}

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
