#pragma once

#include "intel/targets.hpp"
#include "key/key.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace syclcache::admin::dpcpp {

/// The parts of "PLATFORM/NAME/VERSION/DRIVER", as DPC++ names a device in a key.
struct Device {
  /// Text of any other shape is all name.
  explicit Device(std::string_view text);

  /// Nothing for DPC++'s other backends, such as CUDA.
  std::optional<Api> api() const;

  /// Null unless it is an Intel GPU that its version or its name gives away.
  const Target* target() const;

  /// Whether the driver is Intel's, whose kinds of binary we know.
  bool has_intel_driver() const;

  std::string platform;
  std::string name;
  /// On Level Zero, the IP version.
  std::string version;
  std::string driver;
};

} // namespace syclcache::admin::dpcpp
