#pragma once

#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/directory.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The two files of an item. A `record` is a u64 length and that many bytes.
//
//   N.src := record(device) record(options) record(constants) record(images)
//   N.bin := u64 count, record(binary) * count
//          | record(binary)
//
// The count is 1, except that before 2025 a program had a binary for each of its devices. One
// revision had no count. Readers throw FormatError, with words for people, for what is damaged,
// and another std::runtime_error for what cannot be read.
namespace syclcache::admin::dpcpp {

/// Where a record's bytes lie in their file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// The key of an item, without the bytes of its images.
struct SourceFile {
  std::string device;
  /// The compile options and then the link options, with nothing in between.
  std::string options;
  /// The values of all specialization constants, as they lie in memory; or empty.
  std::string constants;
  /// The images of a link follow one another.
  Extent images;
};

/// Throws if the file has vanished or is not a regular file.
os::File open_regular(const os::Directory& folder, const std::string& name);

SourceFile read_source(const os::File& file);

/// There is at least one, and the first, which is the one that DPC++ loads, is not empty.
std::vector<Extent> read_binary_extents(const os::File& file);

/// Throws for more than max_extent_size.
std::string read_extent(const os::File& file, Extent extent);

/// DPC++'s own default limit on images.
inline constexpr std::uint64_t max_extent_size = std::uint64_t{1} << 30;

/// What a time file or the size file says. Nothing if it is absent or holds anything else.
std::optional<std::uint64_t> read_number(const os::Directory& folder, const std::string& name);

/// The folder that DPC++ makes for one part of a key: libstdc++'s `std::hash` of it, in decimal.
/// It is spelt out here so that it does not depend on the C++ library that we were built with.
std::string folder_name_for(std::string_view key_part);

/// The parts of "PLATFORM/NAME/VERSION/DRIVER", as DPC++ names a device in a key.
struct DeviceString {
  /// Text of any other shape is all name.
  explicit DeviceString(std::string_view text);

  /// Nothing for DPC++'s other backends, such as CUDA.
  std::optional<Api> api() const;

  /// Null unless it is an Intel GPU that its version or its name gives away.
  const Target* target() const;

  /// Whether the driver is Intel's, whose kinds of binary we know.
  bool has_intel_driver() const;

  std::string platform;
  std::string name;
  /// On Level Zero, the IP version.
  std::string version;
  std::string driver;
};

} // namespace syclcache::admin::dpcpp
