#include "options/values.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::cli {

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = parse_unsigned(text)) {
    return *count;
  }
  throw InvalidValue(concat('\'', text, "' is not a count. Give a whole number, such as 20."));
}

std::size_t parse_choice(std::string_view text, std::span<const std::string> names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    throw InvalidValue(concat('\'', text, "' is not one of ", join(names, ", "), '.'));
  }
  return found - names.begin();
}

Api parse_api(std::string_view text) {
  std::string word = to_lower(text);
  std::ranges::replace(word, '-', '_');
  for (const Api api : {Api::OpenCl, Api::LevelZero}) {
    if (word == name_of(api)) {
      return api;
    }
  }
  throw InvalidValue(concat('\'', text, "' is not an API. Use opencl or level_zero."));
}

} // namespace syclcache::cli
