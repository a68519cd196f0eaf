#include "admin/part_names.hpp"

#include "admin/explain/differences.hpp"
#include "os/text.hpp"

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

std::string_view main_image_of(const Fields& key) {
  const std::string_view image = value_of(key, key_field::image);
  return !image.empty() ? image
                        : value_of(key, concat(key_field::input_prefix, "0.", key_field::image));
}

std::string describe_part(const Fields& key) {
  constexpr std::size_t shown_digits = 8;
  const auto origin = origin_of_part(key);
  return origin ? concat(origin->kernels, " in image ", origin->image.substr(0, shown_digits)) : "";
}

} // namespace syclcache::admin
