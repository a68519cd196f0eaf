#pragma once

#include "cache/cache.hpp"
#include "cache/write_back.hpp"
#include "precompile/compiler.hpp"
#include "precompile/prediction.hpp"
#include "store/file_digests.hpp"

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// These classes reach the drivers of the devices that are present. The command never loads a driver
// itself: it runs syclcache-driver-helper, called the helper here, for each question.
namespace syclcache {

class Workspace;

/// A PresentDevice is a device as a program under `syclcache run` would find it.
struct PresentDevice {
  /// This is its position among the devices of its API, counted over all drivers.
  std::size_t index = 0;
  DeviceProfile profile;
  DeviceCapabilities capabilities;

  Api api() const { return profile.identity.api; }
  /// Returns why the device's builds are not stored, or "" if they are.
  const std::string& why_not_cached() const { return profile.why_uncacheable; }
  /// Returns null unless the device is a known Intel GPU.
  const Target* target() const { return target_named(profile.identity.target); }
};

/// A DeviceList holds the devices that the drivers report.
struct DeviceList {
  std::vector<PresentDevice> devices;
  /// These messages tell the user why an API or a device is missing from the list.
  std::vector<std::string> problems;
};

/// These carry a list from one process to another of the same version. Decoding throws FormatError.
std::string encode_devices(DeviceList device_list);
DeviceList decode_devices(std::string_view encoded);

/// Returns one destination for each kind of device, since equal devices share their entries.
std::vector<Destination> destinations_of(std::span<const PresentDevice> devices);

/// HookTrial is the result of building a tiny program on an API's first device, with a hook turned
/// on.
struct HookTrial {
  bool lacks_loader = false;
  /// This is the path of the API's loader library.
  std::string loader;
  /// This tells whether the hook was in the process once the drivers had started. If it cannot be
  /// loaded at all, `load_error` says why.
  bool was_loaded = false;
  std::string load_error;
  /// This is false if there is no device, or after a failure.
  bool has_built = false;
  bool was_intercepted = false;
  std::string failure;
};

/// DriverProcess asks the drivers through child processes, so that a driver that crashes or hangs
/// costs only one answer. It may be shared between threads.
class DriverProcess {
public:
  /// Takes the helper's path. The drivers see `environment` as `syclcache run` would pass it on.
  DriverProcess(std::string helper, os::Environment environment);

  /// Loads the digests of compiler files that the cache at `root` has, so that the children need
  /// not read those files again.
  void use_digests_of(const std::string& root) { digests_.load(root); }

  /// Returns the devices in the order of the APIs. Throws InvalidValue if the helper cannot be run.
  /// Call it before the object is shared between threads.
  DeviceList find_devices(std::span<const Api> apis);

  /// Tries the hook, whose path is given as the environment has it. Throws InvalidValue if the
  /// helper cannot be run.
  HookTrial try_hook(Api api, const std::string& hook) const;

  /// Has the device's driver build the request, and returns exactly what a hook would store.
  CompilerOutput build(BuildRequest request, const PresentDevice& device,
                       std::optional<os::Duration> timeout) const;
  /// Returns by how much a process's first build is slower than later ones, since it has to load
  /// the compiler. The time that build() reports includes that.
  std::optional<os::Duration> time_start(const PresentDevice& device) const;

private:
  /// Runs the helper, and returns its failure, if any, and its log.
  CompilerOutput ask(const Workspace& workspace, std::vector<std::string> arguments,
                     std::optional<os::Duration> timeout,
                     const std::string& working_folder = {}) const;

  std::string helper_;
  os::Environment environment_;
  FileDigests digests_;
};

/// DriverCompiler is the Compiler for devices that are present. Its entries have the very keys that
/// programs on those devices will use.
class DriverCompiler final : public Compiler {
public:
  /// Looks for the devices. Throws InvalidValue if there is none.
  DriverCompiler(DriverProcess drivers, std::span<const Api> apis);

  const DeviceList& device_list() const { return device_list_; }

  std::optional<Omission> omission_for(const PredictedBuild& build) const override;
  Candidate entry_for(const PredictedBuild& build) const override;
  std::vector<std::string> setup_for(const PredictedBuild& build) const override;
  CompilerOutput compile(const PredictedBuild& build,
                         std::optional<os::Duration> timeout) const override;

private:
  const PresentDevice& device_for(const PredictedBuild& build) const;
  /// Returns the device's time_start(), which it measures at the first call. If that fails, the
  /// whole time of every build counts as the start.
  os::Duration start_time_of(const PresentDevice& device) const;

  DriverProcess drivers_;
  DeviceList device_list_;
  mutable std::mutex mutex_;
  mutable std::map<const PresentDevice*, os::Duration> start_times_;
};

} // namespace syclcache
