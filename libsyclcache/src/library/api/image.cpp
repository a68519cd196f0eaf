#include <syclcache/image.hpp>

#include "library/api/access.hpp"
#include "library/image_registry.hpp"

namespace syclcache {

std::vector<property_set> parse_properties(std::string_view text) {
  return reporting_as(errc::invalid_image, [&] { return read_property_text(text); });
}

std::string format_properties(const std::vector<property_set>& sets) {
  return reporting_as(errc::invalid_argument, [&] { return write_property_text(sets); });
}

std::string image::id() const {
  return state_->identity.hex();
}

const std::vector<std::string>& image::kernels() const noexcept {
  return state_->kernels;
}

registry::registry() : state_(std::make_shared<ImageRegistry>()) {}

image registry::register_image(const image_description& description) {
  ImagePointer made =
      reporting_as(errc::invalid_image, [&] { return make_device_image(description); });
  state_->add(made);
  return Access::wrap<image>(std::move(made));
}

void registry::unregister_image(const image& registered) {
  if (!state_->remove(Access::state(registered))) {
    throw error(errc::invalid_argument, "the image is not registered in this registry");
  }
}

} // namespace syclcache
