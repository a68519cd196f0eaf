#include "precompile/files/found_image.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "intel/device_image.hpp"
#include "intel/zebin.hpp"
#include "os/compression.hpp"
#include "os/elf.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <unordered_set>

#include <elf.h>
#include <zstd.h>

namespace syclcache {
namespace {

constexpr std::uint64_t payload_start_size = sizeof(Elf64_Ehdr);

PayloadKind kind_of_elf_payload(std::string_view start) {
  if (os::elf_kind(start).value_or(os::ElfKind{}).machine == EM_X86_64) {
    return PayloadKind::CpuObject;
  }
  return starts_as_gpu_binary(start) ? PayloadKind::GpuBinary : PayloadKind::Unknown;
}

/// Decompresses one block, and not the whole frame.
std::string start_of_frame(PagedFile& file, std::uint64_t offset, std::uint64_t size) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  std::string start(payload_start_size, '\0');
  ZSTD_outBuffer output{start.data(), start.size(), 0};
  for (std::uint64_t done = 0; done < size && output.pos < output.size;) {
    const std::string_view piece = file.piece_at(offset + done).substr(0, size - done);
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      throw FormatError(concat("zstd: ", ZSTD_getErrorName(result)));
    }
    done += input.pos;
  }
  start.resize(output.pos);
  return start;
}

void check_image_size(std::uint64_t size) {
  if (size > file_limits::image_size) {
    throw InvalidValue(concat("it has an image of ", format_size(size), ", and the limit is ",
                              format_size(file_limits::image_size),
                              ". Split the code with -fsycl-device-code-split=per_kernel."));
  }
}

/// The file is opened anew, since a folder can have more files than a process may keep open.
std::string read_stored_bytes(const PagedFile::Identity& source, std::uint64_t offset,
                              std::uint64_t size) {
  const auto file = os::File::open(source.absolute_path, os::Links::Follow);
  const os::FileStatus now = file ? file->status() : os::FileStatus{};
  std::string bytes(size, '\0');
  if (!file || now.inode != source.status.inode || now.size != source.status.size ||
      now.modified != source.status.modified || file->read_at(bytes, offset) != size) {
    throw FormatError(concat(source.absolute_path, " has changed since it was first read"));
  }
  return bytes;
}

[[noreturn]] void refuse_excess(std::string_view limit, std::string_view what) {
  throw InvalidValue(concat("it describes more than ", limit, " of ", what,
                            ", which is the limit for this file. See LIMITS in syclcache(1)."));
}

} // namespace

std::span<const property> properties_in(const FoundImage& image, std::string_view set_name) {
  for (const property_set& set : image.properties) {
    if (set.name == set_name) {
      return set.properties;
    }
  }
  return {};
}

std::vector<std::string_view> kernels_among_entries(const FoundImage& image) {
  std::unordered_set<std::string_view> exports;
  for (const property& symbol : properties_in(image, "SYCL/exported symbols")) {
    exports.insert(symbol.name);
  }
  std::vector<std::string_view> kernels(image.entries.begin(), image.entries.end());
  std::erase_if(kernels, [&exports](std::string_view name) { return exports.contains(name); });
  return kernels;
}

PayloadKind kind_of_payload(std::string_view start) {
  if (is_spirv(start)) {
    return PayloadKind::Spirv;
  }
  if (start.starts_with(ELFMAG)) {
    return kind_of_elf_payload(start);
  }
  if (is_archive(start)) {
    return PayloadKind::GpuArchive;
  }
  return start.starts_with(bitcode_magic) ? PayloadKind::Bitcode : PayloadKind::Unknown;
}

PayloadKind kind_for_target(PayloadKind kind, std::string_view target_spec) {
  return kind == PayloadKind::GpuBinary && target_spec == cpu_target_spec ? PayloadKind::CpuObject
                                                                          : kind;
}

std::string_view name_of(PayloadKind kind) {
  switch (kind) {
  case PayloadKind::Spirv:
    return "spirv";
  case PayloadKind::GpuBinary:
    return "gpu-binary";
  case PayloadKind::GpuArchive:
    return "gpu-archive";
  case PayloadKind::CpuObject:
    return "cpu-object";
  case PayloadKind::Bitcode:
    return "bitcode";
  case PayloadKind::Unknown:
    break;
  }
  return "unknown";
}

FoundImage image_stored_at(PagedFile& file, std::uint64_t offset, std::uint64_t size) {
  check_image_size(size);
  FoundImage image{.name = file.path(), .stored_size = size, .size = size};
  std::string start = file.bytes_at(offset, std::min(size, payload_start_size));
  const bool compressed = is_compressed(start);
  if (compressed) {
    image.size = ZSTD_getFrameContentSize(start.data(), start.size());
    // DPC++'s runtime refuses such a frame too.
    if (image.size == ZSTD_CONTENTSIZE_UNKNOWN || image.size == ZSTD_CONTENTSIZE_ERROR) {
      throw FormatError("a compressed image does not record its size");
    }
    check_image_size(image.size);
    start = start_of_frame(file, offset, size);
  }
  image.kind = kind_of_payload(start);
  image.read = [source = file.identity(), offset, size, compressed, full_size = image.size] {
    std::string bytes = read_stored_bytes(*source, offset, size);
    if (compressed) {
      bytes = decompress(bytes, full_size);
    }
    return bytes;
  };
  return image;
}

std::uint64_t ReadBudget::share() const {
  return file_limits::slack + file_limits::sharing * file_size_;
}

void ReadBudget::spend(std::uint64_t bytes) {
  const std::uint64_t limit = std::min(share(), file_limits::description_size);
  if (bytes > limit - described_) {
    refuse_excess(format_size(limit), "names, options and properties");
  }
  described_ += bytes;
}

void ReadBudget::spend_on(const FoundImage& image) {
  spend(sizeof image + image.name.size());
  if (++images_ > file_limits::image_count) {
    refuse_excess(concat(file_limits::image_count), "its images");
  }
  stored_ += image.stored_size;
  if (stored_ > share()) {
    refuse_excess(format_size(share()), "stored images");
  }
  decompressed_ += image.size;
  if (decompressed_ > file_limits::total_size) {
    refuse_excess(format_size(file_limits::total_size), "decompressed images");
  }
}

} // namespace syclcache
