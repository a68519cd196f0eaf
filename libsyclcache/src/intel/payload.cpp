#include "intel/payload.hpp"

#include "image/archive.hpp"
#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"

#include <algorithm>

#include <elf.h>

namespace syclcache {
namespace {

/// What a few compressed bytes can make us allocate. Ahead-of-time images reach hundreds of MiB.
constexpr std::uint64_t max_decompressed_size = std::uint64_t{1} << 30;

/// sizeof a string literal counts its NUL.
std::string_view without_final_nuls(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

bool is_text(std::string_view bytes) {
  return std::none_of(bytes.begin(), bytes.end(), [](char byte) {
    return static_cast<unsigned char>(byte) < ' ' &&
           white_space.find(byte) == std::string_view::npos;
  });
}

std::optional<ImageFormat> format_by_magic(std::string_view bytes) {
  if (is_spirv(bytes)) {
    return ImageFormat::Spirv;
  }
  if (bytes.starts_with(ELFMAG) || is_archive(bytes)) {
    return ImageFormat::Native;
  }
  return std::nullopt;
}

void refuse_unusable(std::string_view bytes) {
  if (without_final_nuls(bytes).empty()) {
    throw FormatError("the image is empty, or all zeros");
  }
  if (bytes.starts_with(bitcode_magic) || bytes.starts_with("\xde\xc0\x17\x0b")) {
    throw FormatError("the image is LLVM bitcode; translate it to SPIR-V with llvm-spirv");
  }
  if (bytes.starts_with("\x07\x23\x02\x03")) {
    throw FormatError("the image is big-endian SPIR-V; drivers take only little-endian SPIR-V");
  }
  if (is_compressed(bytes)) {
    throw FormatError("the image is compressed twice; compress it once at most");
  }
}

ImageFormat format_of(std::string_view bytes, image_format declared) {
  const std::optional<ImageFormat> found = format_by_magic(bytes);
  const auto contradiction = [&](std::string_view claim) {
    const char* actual = found == ImageFormat::Spirv          ? "SPIR-V"
                         : found == ImageFormat::Native       ? "a native binary"
                         : is_text(without_final_nuls(bytes)) ? "text"
                                                              : "binary data of an unknown kind";
    return FormatError(concat("the image's format is given as ", claim, ", but it is ", actual));
  };
  switch (declared) {
  case image_format::detect:
    if (found) {
      return *found;
    }
    if (is_text(without_final_nuls(bytes))) {
      throw FormatError("the image is text; if it is OpenCL C, give its format as source");
    }
    throw FormatError(concat("the image is neither SPIR-V, ELF, an ocloc archive nor zstd: it "
                             "starts with the bytes ",
                             to_hex(bytes.substr(0, 8))));
  case image_format::spirv:
    if (found != ImageFormat::Spirv) {
      throw contradiction("spirv");
    }
    return ImageFormat::Spirv;
  case image_format::source:
    if (found || without_final_nuls(bytes).find('\0') != std::string_view::npos) {
      throw contradiction("source");
    }
    return ImageFormat::Source;
  case image_format::native:
    // A driver may have a container that we do not know.
    if (found == ImageFormat::Spirv || (!found && is_text(without_final_nuls(bytes)))) {
      throw contradiction("native");
    }
    return ImageFormat::Native;
  }
  throw FormatError(concat(static_cast<int>(declared), " is not an image format"));
}

} // namespace

Image read_payload(std::string_view bytes, image_format declared) {
  std::string code =
      is_compressed(bytes) ? decompress(bytes, max_decompressed_size) : std::string(bytes);
  refuse_unusable(code);
  const ImageFormat format = format_of(code, declared);
  if (format == ImageFormat::Source) {
    code.resize(without_final_nuls(code).size());
  } else if (format == ImageFormat::Spirv) {
    check_spirv_lengths(code);
  }
  return Image::owning(format, std::move(code));
}

} // namespace syclcache
