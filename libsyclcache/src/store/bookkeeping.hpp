#pragma once

#include "os/file.hpp"
#include "store/tree.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// This header gives access to bookkeeping files: the files beside the entries in which a store
// keeps its counters, its size and its history. Many processes update them in place.
namespace syclcache {

/// Opens a bookkeeping file for a change, and locks it if that is possible within the timeout.
///
/// The lock's holder may be stopped for days. So a process that times out leaves an empty file,
/// NAME.stalled, and no process waits while that file exists. The next process to get the lock
/// removes it.
class BookkeepingFile {
public:
  BookkeepingFile(const Tree& tree, const std::string& name, os::Duration timeout);

  const os::File& file() const { return *file_; }

private:
  // Both are set by the constructor.
  std::optional<os::File> file_;
  std::optional<os::FileLock> lock_;
};

/// Calls `read` up to three times, until its result converts to true. A reader without the lock can
/// see half of a write, so a file counts as damaged only if every attempt fails.
template <class Read>
auto retry_torn_read(const Read& read) {
  constexpr int attempts = 3;
  auto result = read();
  for (int attempt = 1; !result && attempt < attempts; ++attempt) {
    result = read();
  }
  return result;
}

// A ring is a bookkeeping file of bounded size in which new records overwrite the oldest. Any
// record may be lost, so a ring holds only data that the cache can do without.
//
//   file   := frame of the u64 offset at which the next frame goes, then frames of records
//   frame  := the bytes 89 'R' 'N' 'G', u32 size, 8 bytes of the content's digest, content,
//             zeros up to a multiple of 8

inline constexpr std::size_t ring_size = std::size_t{64} << 10;

/// This limit keeps one record from pushing out all others.
inline constexpr std::size_t max_ring_record_size = ring_size / 4;

/// Appends a record to the ring of this name. A record that is too large is dropped.
void append_to_ring(const Tree& tree, const std::string& name, std::string_view record);

/// Returns the intact records, in no particular order. It writes nothing.
std::vector<std::string> read_ring(const Tree& tree, const std::string& name);

/// Returns whether the file starts with something that no writer would have left there.
bool ring_is_damaged(const os::File& file);

} // namespace syclcache
