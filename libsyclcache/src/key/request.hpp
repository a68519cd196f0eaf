#pragma once

#include "key/digest.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Describes a build in a way that depends on neither the device nor the calls that asked for it.
namespace syclcache {

/// Splits build options at white space outside quotes. Quotes and backslashes stay in the tokens.
/// Drivers disagree about quoting, so a space splits only where none of them could see it as
/// quoted. In doubt the text stays together, which at worst costs a miss.
std::vector<std::string> option_tokens(std::string_view options);

/// Returns whether the options hold white space other than blanks. Drivers disagree about that too:
/// Intel's front end drops all that follows a line end, and its GPU driver finds some options only
/// between blanks.
bool has_odd_spacing(std::string_view options);

/// Returns the options as they go into a key: their tokens joined by single blanks or, if they have
/// odd spacing, the unchanged text.
std::string canonical_options(std::string_view options);

enum class ImageFormat { Source, Spirv, Native };

std::string_view name_of(ImageFormat format);

/// The code that a compiler takes as input. An image is identified by its content, which is hashed
/// once. Copies share the bytes.
class Image {
public:
  static Image owning(ImageFormat format, std::string bytes);
  /// Creates an image without copying the bytes, which must outlive it and its copies.
  static Image borrowing(ImageFormat format, std::string_view bytes);

  /// Returns an equal image that owns its bytes. It copies them only if they are borrowed.
  Image owned() const;

  /// Returns the text by which a key names the image: its format, its digest and its size.
  std::string description() const;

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

/// The values of specialization constants, as bytes, by id.
using Constants = std::map<std::uint32_t, std::string>;

/// A file that OpenCL C source includes.
struct Header {
  /// The way by which the source reaches the file. It does not depend on where the folders are.
  std::string name;
  Image text;
};

/// Says which part of a larger image a request is for: see cache/parts.hpp.
struct PartName {
  /// The whole image's Image::description().
  std::string image;
  /// The range of its kernels from which the part is taken, such as "17-32 of 64".
  std::string kernels;
};

enum class Operation {
  /// Turns one image into an executable program.
  Build,
  /// Turns one image into an object.
  Compile,
  /// Turns objects and libraries into an executable program or a library.
  Link,
};

/// Everything that a program asks of a compiler, apart from the device.
struct BuildRequest {
  Operation operation = Operation::Build;
  /// The input of a build or a compile. A link has none.
  std::optional<Image> image;
  /// The options as the program gave them.
  std::string options;
  /// If set, this text replaces the options in the key: see source/headers.hpp.
  std::optional<std::string> keyed_options;
  /// The flags in the base descriptor of a link on Level Zero. The driver puts them in front of the
  /// inputs' own, with nothing in between.
  std::string base_options;
  /// The constants that differ from their defaults: see canonical_constants() in image/spirv.hpp.
  Constants constants;
  std::vector<Header> headers;
  /// The inputs of a link, in order. An object that came as a binary is a Compile of a Native
  /// image.
  std::vector<BuildRequest> inputs;
  /// The folder in which the compiler works, and so looks for headers, with a slash at the end.
  /// Empty means this process's working folder. It is neither keyed nor recorded.
  std::string working_folder;
  /// If set, `image` is a cut of a larger one, and this takes its place in the key. So a part can
  /// be looked up without cutting anything.
  std::optional<PartName> part;
};

std::string_view name_of(Operation operation);

/// Returns the total size of the request's images in bytes.
std::uint64_t image_size(const BuildRequest& request);

/// Returns whether the request or any of its inputs has an image of this format.
bool has_image_of(ImageFormat format, const BuildRequest& request);

/// Returns whether the request or any of its inputs sets a specialization constant.
bool has_constants(const BuildRequest& request);

/// Returns whether the request or any of its inputs is for a part of an image.
bool has_part(const BuildRequest& request);

/// Serialises the request with the content of all images and headers, so that it can be built again
/// elsewhere.
std::string record_request(const BuildRequest& request);

/// Parses the result of record_request(). Throws FormatError.
BuildRequest parse_recorded_request(std::string_view recorded);

} // namespace syclcache
