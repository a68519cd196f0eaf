#pragma once

#include "key/digest.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

enum class ImageFormat { Source, Spirv, Native };

std::string_view name_of(ImageFormat format);

/// A compiler's input. It is known by its content, which is hashed once; copies share the bytes.
class Image {
public:
  static Image owning(ImageFormat format, std::string bytes);
  /// The bytes must outlive the image and its copies.
  static Image borrowing(ImageFormat format, std::string_view bytes);

  ImageFormat format() const { return format_; }
  std::string_view bytes() const { return bytes_; }
  const Digest& digest() const { return digest_; }

private:
  Image(ImageFormat format, std::string_view bytes)
      : format_(format), bytes_(bytes), digest_(Digest::of(bytes)) {}

  ImageFormat format_;
  std::string_view bytes_;
  Digest digest_;
  std::shared_ptr<const std::string> owner_;
};

/// The bytes of each specialization constant's value, by id.
using Constants = std::map<std::uint32_t, std::string>;

/// A file that source includes.
struct Header {
  /// Says how the source reaches it, and does not depend on where the folders are.
  std::string name;
  Image text;
};

enum class Operation {
  /// From one image to an executable program.
  Build,
  /// From one image to an object.
  Compile,
  /// From objects and libraries to an executable program or a library.
  Link,
};

/// What is to be built, apart from where.
struct BuildRequest {
  Operation operation = Operation::Build;
  /// For all but a link.
  std::optional<Image> image;
  /// As the program gave them.
  std::string options;
  /// If set, what stands for them in the key: see key/headers.hpp.
  std::optional<std::string> keyed_options;
  /// For a link on Level Zero, the flags of the base descriptor. The driver puts them in front of
  /// the inputs' own, with nothing in between.
  std::string base_options;
  /// Without those that equal their default: see image/spirv.hpp.
  Constants constants;
  std::vector<Header> headers;
  /// For a link, in order. An object that came as a binary is a Compile of a Native image.
  std::vector<BuildRequest> inputs;
  /// Where the compiler works, and so looks for headers, with a slash at the end. Empty for this
  /// process's working folder. It is neither keyed nor recorded.
  std::string working_folder;
};

std::string_view name_of(Operation operation);

/// The bytes in all of its images.
std::uint64_t image_size(const BuildRequest& request);

/// Whether its image, or that of any of its inputs, has this format.
bool has_image_of(ImageFormat format, const BuildRequest& request);

/// Whether it, or any of its inputs, sets a specialization constant.
bool has_constants(const BuildRequest& request);

/// Whether it is a link that gives a library, and not an executable program.
bool makes_library(const BuildRequest& request);

/// Sets `keyed_options` for a link on Level Zero. The driver joins the inputs' options with nothing
/// in between, so the result counts wherever that runs two of them together.
void key_joined_options(BuildRequest& link);

/// The request with the content of all images and headers, so that it can be built again elsewhere.
std::string record_request(const BuildRequest& request);

/// The reverse. Throws FormatError.
BuildRequest parse_recorded_request(std::string_view recorded);

} // namespace syclcache
