#pragma once

#include "cache/cache.hpp"
#include "precompile/demand.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// A device as a program under `syclcache run` would find it.
struct PresentDevice {
  /// Its position among the devices of its API, over all drivers.
  std::size_t index = 0;
  DeviceProfile profile;
  DeviceCapabilities capabilities;

  Api api() const { return profile.identity.api; }
  /// Empty if its builds are stored.
  const std::string& why_not_cached() const { return profile.why_uncacheable; }
  /// Null unless it is a known Intel GPU.
  const Target* target() const { return target_named(profile.identity.target); }
};

struct DeviceSurvey {
  std::vector<PresentDevice> devices;
  /// For people: why an API or a device is missing from the list.
  std::vector<std::string> problems;
};

/// For the way from one process to another of the same version. Decoding throws FormatError.
std::string encode_survey(DeviceSurvey survey);
DeviceSurvey decode_survey(std::string_view encoded);

/// One for each kind of device, since equal devices share their entries.
std::vector<Destination> destinations_of(std::span<const PresentDevice> devices);

} // namespace syclcache
