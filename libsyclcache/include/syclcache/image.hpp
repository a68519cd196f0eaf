#pragma once

#include <syclcache/error.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// Device images and their registry. An image is the code of some kernels, as SPIR-V, OpenCL C or a
// native binary.

namespace syclcache {

class Access;
class ImageRegistry;
struct DeviceImage;

/// A named value that describes an image: a number, or bytes. Text is bytes without a NUL at the
/// end.
struct property {
  std::string name;
  std::variant<std::uint32_t, std::string> value;
  /// How many of the high bits of the last byte are not part of the value.
  unsigned unused_bits = 0;
};

/// A named group of properties, as DPC++ attaches them to an image.
struct property_set {
  /// The set's name, such as "SYCL/device requirements".
  std::string name;
  std::vector<property> properties;
};

/// These read and write the text of DPC++'s `.prop` files, and keep the order.
SYCLCACHE_API std::vector<property_set> parse_properties(std::string_view text);
SYCLCACHE_API std::string format_properties(const std::vector<property_set>& sets);

enum class image_format {
  /// SPIR-V or a native binary, as its first bytes say.
  detect,
  spirv,
  /// OpenCL C.
  source,
  native,
};

/// Describes an image that is to be registered.
struct image_description {
  /// The image's content, which is copied. A zstd frame is decompressed.
  std::string_view bytes;
  image_format format = image_format::detect;
  /// The kernels' names. They may be left out for SPIR-V and for Intel GPU binaries, which name
  /// their kernels.
  std::vector<std::string> kernels;
  std::string compile_options;
  std::string link_options;
  std::vector<property_set> properties;
  /// For a native image, "spir64_gen" (the default) or "spir64_x86_64".
  std::string target_spec;
  /// The name of the image in error messages. It has no other effect.
  std::string label;
};

/// A registered image. Copies refer to the same registration.
class SYCLCACHE_API image {
public:
  /// Returns 32 hexadecimal digits that depend on the content alone: the decompressed bytes,
  /// options and properties.
  std::string id() const;
  const std::vector<std::string>& kernels() const noexcept;

private:
  friend Access;
  explicit image(std::shared_ptr<const DeviceImage> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<const DeviceImage> state_;
};

/// The images among which kernels are looked for. Copies refer to the same registry, and any
/// thread may use it at any time.
class SYCLCACHE_API registry {
public:
  /// Creates an empty registry.
  registry();

  image register_image(const image_description& description);

  /// Removes an image. Programs, kernels and bundles that were made from it stay valid.
  void unregister_image(const image& registered);

private:
  friend Access;
  std::shared_ptr<ImageRegistry> state_;
};

/// The bytes of specialization constants' values, by SPIR-V id.
using constant_values = std::map<std::uint32_t, std::string>;

} // namespace syclcache
