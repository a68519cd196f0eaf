#pragma once

#include "os/directory.hpp"

#include <cstdint>
#include <optional>
#include <string>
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
struct Source {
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

Source read_source(const os::File& file);

/// There is at least one, and the first, which is the one that DPC++ loads, is not empty.
std::vector<Extent> read_binary_extents(const os::File& file);

/// Throws for more than max_extent_size.
std::string read_extent(const os::File& file, Extent extent);

/// DPC++'s own default limit on images.
inline constexpr std::uint64_t max_extent_size = std::uint64_t{1} << 30;

/// What a time file or the size file says. Nothing if it is absent or holds anything else.
std::optional<std::uint64_t> read_number(const os::Directory& folder, const std::string& name);

} // namespace syclcache::admin::dpcpp
