#pragma once

#include "image/properties.hpp"
#include "key/request.hpp"

#include <memory>

#include <syclcache/image.hpp>

// Checks an image that a caller describes through the public interface, and derives its format,
// kernels, symbols and targets.
namespace syclcache {

/// DPC++'s names for native code for Intel's GPUs and for Intel's CPU runtime.
inline constexpr std::string_view gpu_target_spec = "spir64_gen";
inline constexpr std::string_view cpu_target_spec = "spir64_x86_64";

/// A registered image, with all that make_device_image() derives from it.
struct DeviceImage {
  /// The code, after decompression.
  Image code;
  /// A digest of all that can change a program or the choice of an image. It does not cover the
  /// label or the compression.
  Digest identity;
  /// The image's name in messages: the caller's label, or else the start of the identity.
  std::string label;
  /// "spir64_gen" or "spir64_x86_64" for a native image, "spir64" for SPIR-V, empty for source.
  std::string target_spec;
  std::string compile_options;
  std::string link_options;
  PropertySets properties;
  /// Each of these three lists is sorted.
  std::vector<std::string> kernels;
  std::vector<std::string> imports;
  std::vector<std::string> exports;
  Requirements requirements;
  /// The packed IP versions (see intel/targets.hpp) that a GPU binary, or the members of an
  /// archive, say they are for.
  std::vector<std::uint32_t> built_for;
  /// Whether the image holds native code that does not say what it is for.
  bool has_unknown_target = false;
};

using ImagePointer = std::shared_ptr<const DeviceImage>;

/// Copies and checks the described image. Throws FormatError.
ImagePointer make_device_image(const image_description& description);

/// Returns the SPIR-V constants that a named specialization constant consists of, each with its
/// part of the value. The result is empty if the image has no such name. Throws FormatError if the
/// value has the wrong size.
Constants split_named_constant(const DeviceImage& image, std::string_view name,
                               std::string_view value);

} // namespace syclcache
