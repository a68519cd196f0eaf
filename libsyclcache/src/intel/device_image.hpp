#pragma once

#include "image/properties.hpp"
#include "image/requirements.hpp"
#include "key/request.hpp"

#include <memory>

namespace syclcache {

inline constexpr std::string_view gpu_target_spec = "spir64_gen";
inline constexpr std::string_view cpu_target_spec = "spir64_x86_64";

/// A registered image. All that is derived from it is worked out once, by make_device_image().
struct DeviceImage {
  /// Decompressed.
  Image code;
  /// Covers all that can change a program or a choice, and not the label or the compression.
  Digest identity;
  /// For messages: the caller's label, or the start of the identity.
  std::string label;
  /// "spir64_gen" or "spir64_x86_64" for a native image, "spir64" for SPIR-V, empty for source.
  std::string target_spec;
  std::string compile_options;
  std::string link_options;
  PropertySets properties;
  /// Each is sorted.
  std::vector<std::string> kernels;
  std::vector<std::string> imports;
  std::vector<std::string> exports;
  Requirements requirements;
  /// The packed IP versions that a GPU binary, or the members of an archive, say they are for.
  std::vector<std::uint32_t> built_for;
  /// Whether it holds native code that does not say so.
  bool has_unknown_target = false;
};

using ImagePointer = std::shared_ptr<const DeviceImage>;

/// Throws FormatError.
ImagePointer make_device_image(const image_description& description);

/// The SPIR-V constants that a named specialization constant is made of, with their shares of the
/// value. Empty if the image has no such name. Throws FormatError if the value's size is wrong.
Constants split_named_constant(const DeviceImage& image, std::string_view name,
                               std::string_view value);

/// Throws FormatError if the description of a named specialization constant is malformed.
void check_named_constants(const PropertySets& sets);

} // namespace syclcache
