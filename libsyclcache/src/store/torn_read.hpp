#pragma once

namespace syclcache {

/// Bookkeeping files are rewritten in place, so a reader without the lock can see half of a write.
/// This calls `read` again while its result is false or nothing: only what stays so is junk.
template <class Read>
auto retry_torn_read(const Read& read) {
  constexpr int attempts = 3;
  auto result = read();
  for (int attempt = 1; !result && attempt < attempts; ++attempt) {
    result = read();
  }
  return result;
}

} // namespace syclcache
