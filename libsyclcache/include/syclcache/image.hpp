#pragma once

#include <syclcache/error.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace syclcache {

class Access;
class ImageRegistry;
struct DeviceImage;

/// A number, or bytes. Text is bytes without a NUL at the end.
struct property {
  std::string name;
  std::variant<std::uint32_t, std::string> value;
  /// How many of the high bits of the last byte are not part of the value.
  unsigned unused_bits = 0;
};

struct property_set {
  /// Such as "SYCL/device requirements".
  std::string name;
  std::vector<property> properties;
};

/// Read and write the text of DPC++'s `.prop` files. Order is kept.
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

struct image_description {
  /// They are copied. A zstd frame is decompressed.
  std::string_view bytes;
  image_format format = image_format::detect;
  /// May be left empty for SPIR-V and for Intel GPU binaries, which name their kernels.
  std::vector<std::string> kernels;
  std::string compile_options;
  std::string link_options;
  std::vector<property_set> properties;
  /// For a native image, "spir64_gen" (the default) or "spir64_x86_64".
  std::string target_spec;
  /// What error messages call it. It has no effect on anything else.
  std::string label;
};

/// A registered image. Copies refer to the same registration.
class SYCLCACHE_API image {
public:
  /// 32 digits that come from the content alone: the decompressed bytes, options and properties.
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
  /// A new, empty one.
  registry();

  image register_image(const image_description& description);

  /// Programs, kernels and bundles that were made from it stay valid.
  void unregister_image(const image& registered);

private:
  friend Access;
  std::shared_ptr<ImageRegistry> state_;
};

/// The bytes of specialization constants' values, by SPIR-V id.
using constant_values = std::map<std::uint32_t, std::string>;

} // namespace syclcache
