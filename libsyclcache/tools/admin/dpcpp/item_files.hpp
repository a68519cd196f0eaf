#pragma once

#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/directory.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// These functions read the two files that make up an item, which is DPC++'s word for an entry of
// its persistent cache. N.src holds the key and N.bin the machine code. Below, a `record` is a
// 64-bit length followed by that many bytes.
//
//   N.src := record(device) record(options) record(constants) record(images)
//   N.bin := u64 count, record(binary) * count
//          | record(binary)
//
// The count is 1, except that before 2025 a program had a binary for each of its devices. One
// revision of DPC++ wrote no count. The readers throw FormatError, with a message for the user, if
// a file is damaged, and another std::runtime_error if it cannot be read.
namespace syclcache::admin::dpcpp {

/// FileRange says where a record's bytes lie in their file.
struct FileRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// SourceFile holds what a .src file says: the key of an item, without the bytes of its images.
struct SourceFile {
  std::string device;
  /// The link options follow the compile options with nothing in between.
  std::string options;
  /// These are the values of all specialization constants as they lie in memory, if there are any.
  std::string constants;
  /// The images of a link follow one another.
  FileRange images;
};

/// Opens a file for reading. Throws if it has vanished or is not a regular file.
os::File open_regular(const os::Directory& folder, const std::string& name);

SourceFile read_source(const os::File& file);

/// Finds the binaries in a .bin file. There is at least one, and the first, which is the one that
/// DPC++ loads, is not empty.
std::vector<FileRange> read_binary_extents(const os::File& file);

/// Reads the bytes. Throws if there are more than max_extent_size.
std::string read_extent(const os::File& file, FileRange extent);

/// This is DPC++'s own default limit on the size of an image.
inline constexpr std::uint64_t max_extent_size = std::uint64_t{1} << 30;

/// Reads the decimal number in an item's time file or in the cache's size file. Returns nothing if
/// the file is absent or holds anything else.
std::optional<std::uint64_t> read_number(const os::Directory& folder, const std::string& name);

/// Returns the name of the folder that DPC++ makes for one part of a key, which is libstdc++'s
/// `std::hash` of it in decimal. The hash is written out here so that it does not depend on the C++
/// library that we were built with.
std::string folder_name_for(std::string_view key_part);

/// DeviceString holds the parts of "PLATFORM/NAME/VERSION/DRIVER", which is how DPC++ names a
/// device in a key.
struct DeviceString {
  /// Splits the text. A text of any other shape becomes the name as a whole.
  explicit DeviceString(std::string_view text);

  /// Returns nothing for DPC++'s other backends, such as CUDA.
  std::optional<Api> api() const;

  /// Returns null unless the device is an Intel GPU that can be identified by its version or name.
  const Target* target() const;

  /// Returns whether the driver is Intel's, whose kinds of binary we know.
  bool has_intel_driver() const;

  std::string platform;
  std::string name;
  /// On Level Zero this is the IP version, the number of the GPU's architecture.
  std::string version;
  std::string driver;
};

} // namespace syclcache::admin::dpcpp
