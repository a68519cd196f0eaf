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

/// Each function starts its API's drivers. It throws std::runtime_error if there is no loader.
extern const ApiTable<std::vector<DeviceHandle> (*)()> device_finders;

} // namespace syclcache
