#pragma once

#include "image/properties.hpp"
#include "key/request.hpp"

#include <functional>
#include <string>
#include <vector>

namespace syclcache {

/// What a payload's first bytes say, after decompression.
enum class PayloadKind { Spirv, GpuBinary, GpuArchive, CpuObject, Bitcode, Unknown };

/// Device code in a file, with what DPC++'s runtime is told about it.
struct FoundImage {
  /// For people: the file's path and, if that holds several, "#" and the position from 0.
  std::string name;
  std::string file;
  PayloadKind kind = PayloadKind::Unknown;
  /// Such as "spir64" or "spir64_gen".
  std::string target_spec;
  std::string compile_options;
  std::string link_options;
  /// Kernels and exported functions, mangled, in the file's order.
  std::vector<std::string> entries;
  PropertySets properties;
  /// In the file, and decompressed.
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  /// Reads and decompresses the payload anew, so that images which are not needed cost no memory.
  /// Throws FormatError or std::system_error.
  std::function<std::string()> read;
};

} // namespace syclcache
