#pragma once

#include "backend/backend.hpp"
#include "cache/cache.hpp"

#include <functional>
#include <memory>
#include <vector>

// These functions load the drivers into the process, so only syclcache-driver-helper has them.
namespace syclcache {

/// A DeviceHandle gives access to one device of either API. Each of its functions throws
/// std::runtime_error if the driver does not answer.
struct DeviceHandle {
  std::function<DeviceProfile()> profile;
  /// Creates a context with this device alone, which lasts as long as the process.
  std::function<std::shared_ptr<Backend>()> open;
  /// Builds an empty kernel with the loader's own functions.
  std::function<void()> build_plainly;
};

/// A DriverAdapter holds all that the helper needs to know of one API.
struct DriverAdapter {
  /// This is how the name of the loader's file starts.
  std::string_view loader;
  /// Starts the API's drivers. Throws std::runtime_error if it has no loader.
  std::vector<DeviceHandle> (*devices)();
};

extern const ApiTable<DriverAdapter> driver_adapters;

} // namespace syclcache
