#include "source/random_names.hpp"

#include "os/text.hpp"

namespace syclcache {

void fix_random_names(BuildRequest& request) {
  constexpr std::string_view before = "\n\n__constant int pyopencl_defeat_cache_";
  constexpr std::string_view after = " = 0;";
  constexpr std::size_t digit_count = 32;
  constexpr std::size_t size = before.size() + digit_count + after.size();

  // In a link, the names of two objects must stay different.
  const std::string_view source = request.image->bytes();
  if (request.operation != Operation::Build || source.size() < size) {
    return;
  }
  const std::string_view own = source.substr(0, source.size() - size);
  const std::string_view added = source.substr(own.size());
  const std::string_view digits = added.substr(before.size(), digit_count);
  if (added.starts_with(before) && added.ends_with(after) && is_hex(digits) &&
      own.find(digits) == std::string_view::npos &&
      request.options.find(digits) == std::string::npos) {
    request.image = Image::owning(ImageFormat::Source,
                                  concat(own, before, std::string(digit_count, '0'), after));
  }
}

} // namespace syclcache
