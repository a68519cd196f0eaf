#include "admin/part_names.hpp"

#include "admin/explain/differences.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::admin {

std::optional<PartOrigin> origin_of_part(const Fields& key) {
  for (const Field& field : key) {
    if (field.name.ends_with(key_field::part) && own_name(field.name) == key_field::part) {
      const std::string input = field.name.substr(0, field.name.size() - key_field::part.size());
      const std::vector<std::string> words =
          split(value_of(key, concat(input, key_field::image)), " ");
      return PartOrigin{words.size() > 1 ? words[1] : "", field.value};
    }
  }
  return std::nullopt;
}

std::vector<std::string_view> images_of(const Fields& key) {
  std::vector<std::string_view> images;
  for (const Field& field : key) {
    if (field.name.ends_with(key_field::image) && own_name(field.name) == key_field::image) {
      images.emplace_back(field.value);
    }
  }
  return images;
}

std::string_view main_image_of(const Fields& key) {
  const std::vector<std::string_view> images = images_of(key);
  const auto origin = origin_of_part(key);
  const auto cut = std::ranges::find_if(images, [&origin](std::string_view image) {
    return !origin || image.find(origin->image) != std::string_view::npos;
  });
  return cut != images.end() ? *cut : std::string_view();
}

std::string describe_part(const Fields& key) {
  constexpr std::size_t shown_digits = 8;
  const auto origin = origin_of_part(key);
  return origin ? concat(origin->kernels, " in image ", origin->image.substr(0, shown_digits)) : "";
}

} // namespace syclcache::admin
