#pragma once

#include "key/key.hpp"
#include "os/clock.hpp"

#include <memory>
#include <string>

namespace syclcache {

/// What the cache has to know, at each request, of a driver that runs in this process.
class RunningDriver {
public:
  virtual ~RunningDriver() = default;

  /// What why_changed() examines. Each includes those before it.
  enum class Depth { Variables, ConfigFiles, CompilerFiles };

  /// If the driver may no longer work with what its devices' identities say, the reason.
  virtual std::string why_changed(Depth depth) const = 0;

  /// Whether it may answer a build from a cache of its own: see cache/salt.hpp.
  virtual bool needs_salt() const = 0;

  /// Text that differs whenever the driver may have seen other settings than the identities say.
  virtual std::string unkeyed_settings() const = 0;

  /// Empty, unless the program may have shown the driver a setting that nobody has seen. Then it is
  /// a name for the program, whose builds must serve no other.
  virtual std::string only_for_program() const = 0;

  /// If the request's binary must be got in another process, the path of the library for that to
  /// load: see cache/write_back.hpp. Otherwise empty.
  virtual std::string library_for_helper(const BuildRequest& request) const = 0;
};

/// A device, and whether the way its driver is set up allows caching.
struct DeviceProfile {
  DeviceIdentity identity;
  /// If not empty, why its builds must bypass the cache.
  std::string why_uncacheable;
  /// See Candidate.
  os::Time files_modified;
  /// Null for a device of another process.
  std::shared_ptr<const RunningDriver> driver;
  /// Whether the driver may keep what it builds in a cache of its own, and whether DPC++ does so
  /// for SPIR-V. Alone, a program may then not have to build again either.
  bool driver_has_cache = false;
  bool dpcpp_has_cache = false;
};

} // namespace syclcache
