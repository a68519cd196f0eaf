#include "admin/dpcpp/device.hpp"

#include "os/text.hpp"

namespace syclcache::admin::dpcpp {
namespace {

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

} // namespace

Device::Device(std::string_view text) : name(text) {
  // Only the name is likely to hold a slash of its own.
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  const std::size_t middle = text.substr(0, last).rfind('/');
  if (middle != std::string_view::npos && middle > first) {
    platform = trim(text.substr(0, first));
    name = trim(text.substr(first + 1, middle - first - 1));
    version = trim(text.substr(middle + 1, last - middle - 1));
    driver = trim(text.substr(last + 1));
  }
}

std::optional<Api> Device::api() const {
  if (mentions(platform, "Level-Zero")) {
    return Api::LevelZero;
  }
  return mentions(platform, "OpenCL") || version.starts_with("OpenCL") ? std::optional(Api::OpenCl)
                                                                       : std::nullopt;
}

const Target* Device::target() const {
  if (!has_intel_driver()) {
    return nullptr;
  }
  if (const Target* by_version = target_named(version)) {
    return by_version;
  }
  // The driver names a GPU that has no trade name "Intel(R) Graphics [0x0bd5]".
  constexpr std::string_view id_start = "[0x";
  constexpr std::size_t id_digits = 4;
  if (const std::size_t place = name.find(id_start); place != std::string::npos) {
    const auto id = parse_unsigned(name.substr(place + id_start.size(), id_digits), 16);
    return target_of_device(0, static_cast<std::uint32_t>(id.value_or(0)));
  }
  // The one family for which DPC++ has options of its own.
  return mentions(name, "Data Center GPU Max") ? target_named("pvc") : nullptr;
}

bool Device::has_intel_driver() const {
  return platform.starts_with("Intel(R) OpenCL") || api() == Api::LevelZero;
}

} // namespace syclcache::admin::dpcpp
