#pragma once

#include "cache/device_profile.hpp"
#include "intel/selection.hpp"
#include "intel/targets.hpp"

#include <string>
#include <string_view>
#include <vector>

// Describes devices to another process, which need not load their drivers.
namespace syclcache {

/// A device as a program under `syclcache run` finds it.
struct PresentDevice {
  /// This is its position among the devices of its API, counted over all drivers.
  std::size_t index = 0;
  DeviceProfile profile;
  DeviceCapabilities capabilities;
  /// If a program describes the device, these are the paths of its driver and its API's loader.
  std::string driver_path;
  std::string loader_path;

  Api api() const { return profile.identity.api; }
  /// Returns why the device's builds are not stored, or "" if they are.
  const std::string& why_not_cached() const { return profile.why_uncacheable; }
  /// Returns how many workers may build ahead on it. Their contexts get a tenth of its memory.
  std::uint64_t max_workers() const {
    const std::uint64_t context_size = profile.quirks->context_size;
    return context_size == 0 ? UINT64_MAX : capabilities.memory_size / 10 / context_size;
  }
  /// Returns how many bytes a program may allocate before the workers must give their memory back.
  std::uint64_t shared_memory_size() const {
    return profile.quirks->context_size == 0 ? UINT64_MAX : capabilities.memory_size / 2;
  }
  /// Returns null unless the device is a known Intel GPU.
  const Target* target() const { return target_named(profile.identity.target); }
};

/// Describes a device whose driver runs in this process.
PresentDevice describe_own_device(const DeviceProfile& profile, DeviceCapabilities capabilities);

/// Returns a digest that is equal for devices that share their entries.
Digest kind_of(const DeviceIdentity& device);

/// Holds the devices that the drivers report.
struct DeviceList {
  std::vector<PresentDevice> devices;
  /// These messages tell the user why an API or a device is missing from the list.
  std::vector<std::string> problems;
};

/// These carry devices from one process to another of the same version. Decoding throws
/// FormatError.
std::string encode_devices(DeviceList device_list);
DeviceList decode_devices(std::string_view encoded);
std::string encode_device(PresentDevice device);
PresentDevice decode_device(std::string_view encoded);

} // namespace syclcache
