#pragma once

#include "image/properties.hpp"
#include "key/request.hpp"
#include "precompile/files/paged_file.hpp"
#include "precompile/files/runtime.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

// This header describes a device image that was found in a file, and limits what reading a file may
// cost. An image's payload is its code, which may be compressed with zstd.
namespace syclcache {

/// PayloadKind is the format that a payload's first bytes show, after decompression.
enum class PayloadKind { Spirv, GpuBinary, GpuArchive, CpuObject, Bitcode, Unknown };

/// A FoundImage is device code in a file, with what DPC++'s runtime is told about it.
struct FoundImage {
  /// The name is for messages. It is the file's path, followed by "#" and the position from 0 if
  /// the file holds several images.
  std::string name;
  std::string file;
  PayloadKind kind = PayloadKind::Unknown;
  /// This is DPC++'s name for the kind of target, such as "spir64" or "spir64_gen".
  std::string target_spec;
  std::string compile_options;
  std::string link_options;
  /// These are the mangled names of the kernels and exported functions, in the file's order.
  std::vector<std::string> entries;
  PropertySets properties;
  /// `stored_size` is the payload's size in the file, and `size` its size after decompression.
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  /// Reads and decompresses the payload anew, so that images which are not needed cost no memory.
  /// Throws FormatError or std::system_error.
  std::function<std::string()> read;
  /// This is null until find_runtimes() has seen the image's file.
  std::shared_ptr<const DpcppRuntime> runtime;
};

/// Returns the properties in the image's set of this name, or none if it has no such set.
std::span<const property> properties_in(const FoundImage& image, std::string_view set_name);

/// Returns the image's entries that are not exported functions.
std::vector<std::string_view> kernels_among_entries(const FoundImage& image);

/// Recognises uncompressed device code by its first 64 bytes.
PayloadKind kind_of_payload(std::string_view start);

/// Corrects a kind by the image's target spec. The container of Intel's CPU runtime has the same
/// first bytes as the GPU driver's older one.
PayloadKind kind_for_target(PayloadKind kind, std::string_view target_spec);

/// Returns "spirv", "gpu-binary", "gpu-archive", "cpu-object", "bitcode" or "unknown".
std::string_view name_of(PayloadKind kind);

/// Returns an image with its kind, its sizes and its `read` function set. Only the start of the
/// payload is read now. Throws FormatError, or InvalidValue if the image is too large.
FoundImage image_stored_at(PagedFile& file, std::uint64_t offset, std::uint64_t size);

/// A ReadBudget keeps the time and the memory that a file costs in proportion to its size. Its
/// functions throw InvalidValue once a limit is passed.
class ReadBudget {
public:
  /// Raises the budget by the share of a file that is read. Call it once for each file.
  void add_file(std::uint64_t size) { file_size_ += size; }

  /// Charges for bytes of names, options and properties that are about to be kept.
  void spend(std::uint64_t bytes);

  /// Charges for an image and its payload.
  void spend_on(const FoundImage& image);

private:
  std::uint64_t share() const;

  std::uint64_t file_size_ = 0;
  std::uint64_t described_ = 0;
  std::uint64_t images_ = 0;
  std::uint64_t stored_ = 0;
  std::uint64_t decompressed_ = 0;
};

} // namespace syclcache

// These limit what a file can make us read, allocate or decompress. syclcache(1) states them.
namespace syclcache::file_limits {

/// This limits one image, both as it is stored and after decompression.
inline constexpr std::uint64_t image_size = std::uint64_t{1} << 30;

/// This limits all the images of one file together, after decompression.
inline constexpr std::uint64_t total_size = std::uint64_t{64} << 30;

inline constexpr std::uint64_t image_count = 1'000'000;

/// This limits a .prop, .sym or .table file, and the dynamic loader's files.
inline constexpr std::uint64_t text_size = std::uint64_t{256} << 20;

/// Records may share what they point to, so a small file can describe a great deal. What it
/// describes may be this many times its size, and `slack` more.
inline constexpr std::uint64_t sharing = 4;
inline constexpr std::uint64_t slack = std::uint64_t{64} << 20;

/// This limits the memory that the names, options and properties of one file take.
inline constexpr std::uint64_t description_size = std::uint64_t{2} << 30;

} // namespace syclcache::file_limits
