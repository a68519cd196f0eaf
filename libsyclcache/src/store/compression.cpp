#include "store/compression.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <zstd.h>

namespace syclcache {
namespace {

/// The fastest ordinary level, since the host program is waiting.
constexpr int level = 1;

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw FormatError(concat("zstd: ", ZSTD_getErrorName(result)));
  }
  return result;
}

} // namespace

std::string compress(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(
      checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), level)));
  return frame;
}

std::string decompress(std::string_view frame, std::uint64_t max_size) {
  // The values for "unknown" and "not a frame" are above every limit.
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_size) {
    throw FormatError(concat("not a zstd frame of at most ", max_size, " bytes"));
  }
  std::string bytes(size, '\0');
  bytes.resize(checked(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size())));
  return bytes;
}

} // namespace syclcache
