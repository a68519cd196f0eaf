#pragma once

#include "intel/quirks.hpp"
#include "key/key.hpp"
#include "os/clock.hpp"

#include <memory>
#include <string>

// What the cache knows of a device and its driver, whichever API they belong to.

namespace syclcache {

/// A driver that runs in this process, which the cache questions at each request.
class RunningDriver {
public:
  virtual ~RunningDriver() = default;

  /// How much why_changed() examines. Each depth includes those before it.
  enum class Depth { Variables, ConfigFiles, CompilerFiles };

  /// Returns why the driver may no longer work as its devices' identities say, or an empty string.
  virtual std::string why_changed(Depth depth) const = 0;

  /// Returns whether the driver may answer a build from a cache of its own: see cache/salt.hpp.
  virtual bool needs_salt() const = 0;

  /// Returns text that differs whenever the driver may have seen other settings than the identities
  /// say.
  virtual std::string unkeyed_settings() const = 0;

  /// Returns a name for the program if that may have shown the driver a setting unnoticed. Its
  /// builds must then serve no other program. Otherwise it returns an empty string.
  virtual std::string only_for_program() const = 0;

  /// Returns the path of the driver's library.
  virtual std::string library() const { return {}; }

  /// Returns whether another process must get the request's binary: see cache/write_back.hpp.
  virtual bool needs_helper(const BuildRequest& request) const = 0;
};

/// A device's identity, and whether the way its driver is set up allows caching.
struct DeviceProfile {
  DeviceIdentity identity;
  /// If not empty, says why the device's builds must bypass the cache.
  std::string why_uncacheable;
  /// The latest time of modification among the compiler's libraries: see Candidate.
  os::Time files_modified;
  /// The device's driver, or null for a device of another process.
  std::shared_ptr<const RunningDriver> driver;
  /// Whether the driver may keep what it builds in a cache of its own, and whether DPC++ does so
  /// for SPIR-V. If so, a program might not have had to build again without syclcache either.
  bool driver_has_cache = false;
  bool dpcpp_has_cache = false;
  const DriverQuirks* quirks = &unknown_driver_quirks;
  /// Tells this device from equal ones in the machine, if the driver gives it a UUID.
  std::string unit;
};

} // namespace syclcache
