#include "os/compression.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <memory>

#include <zstd.h>

namespace syclcache {
namespace {

/// This is the fastest ordinary level, since the host program is waiting.
constexpr int level = 1;

/// The size that a frame records may be false, so the first allocation is at most this multiple of
/// the compressed size.
constexpr std::uint64_t believable_ratio = 256;

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw FormatError(concat("zstd: ", ZSTD_getErrorName(result)));
  }
  return result;
}

} // namespace

std::string compress(std::string_view bytes) {
  // Most of the room is never touched, and so costs nothing as long as it is not zeroed.
  Buffer room(ZSTD_compressBound(bytes.size()));
  return {room.data(),
          checked(ZSTD_compress(room.data(), room.size(), bytes.data(), bytes.size(), level))};
}

bool is_compressed(std::string_view bytes) {
  if (bytes.size() < sizeof(std::uint32_t)) {
    return false;
  }
  const auto magic = ByteReader(bytes).read<std::uint32_t>();
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

std::string decompress(std::string_view frames, std::uint64_t max_size) {
  const auto too_large = [max_size] {
    return FormatError(concat("not a zstd frame of at most ", max_size, " bytes"));
  };
  // A frame that was written to a pipe does not record its size.
  const std::uint64_t recorded = ZSTD_getFrameContentSize(frames.data(), frames.size());
  const std::uint64_t expected = recorded == ZSTD_CONTENTSIZE_UNKNOWN ? 0 : recorded;
  // The value for "not a frame" is above every limit.
  if (expected > max_size) {
    throw too_large();
  }
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  // With a byte to spare, a full buffer always means that there is more to come.
  std::string bytes(std::min(expected, believable_ratio * frames.size()) + 1, '\0');
  ZSTD_inBuffer input{frames.data(), frames.size(), 0};
  for (std::size_t done = 0;;) {
    ZSTD_outBuffer output{bytes.data(), bytes.size(), done};
    const bool frame_ended = checked(ZSTD_decompressStream(context.get(), &output, &input)) == 0;
    done = output.pos;
    if (done > max_size) {
      throw too_large();
    }
    if (frame_ended && input.pos == input.size) {
      bytes.resize(done);
      return bytes;
    }
    if (done == bytes.size()) {
      bytes.resize(std::min<std::uint64_t>(2 * done + ZSTD_DStreamOutSize(), max_size + 1));
    } else if (input.pos == input.size) {
      throw FormatError("zstd: the frame is cut short");
    }
  }
}

} // namespace syclcache
