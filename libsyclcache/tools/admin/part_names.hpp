#pragma once

#include "key/key.hpp"

#include <optional>
#include <string>

// These functions read from a key which image a part belongs to. See cache/parts.hpp.
namespace syclcache::admin {

/// PartOrigin says where a part was cut from.
struct PartOrigin {
  /// This is the whole image's digest, in hexadecimal digits.
  std::string image;
  /// This is the range of the image's kernels, such as "17-32 of 64", or `no_part`.
  std::string kernels;
};

/// Returns the origin of the part that has this key, or nothing for any other key.
std::optional<PartOrigin> origin_of_part(const Fields& key);

/// Returns the Image::description() of the key's image, or of each input of its link.
std::vector<std::string_view> images_of(const Fields& key);

/// Returns the one of those that a part is taken from, or else the first.
std::string_view main_image_of(const Fields& key);

/// Returns text such as "17-32 of 64 in image 3fa9c2d1", or an empty string if the key is not a
/// part's.
std::string describe_part(const Fields& key);

} // namespace syclcache::admin
