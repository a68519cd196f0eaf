#pragma once

#include "cache/present_device.hpp"
#include "store/file_digests.hpp"
#include "worker/compiler_output.hpp"
#include "worker/worker.hpp"

#include <map>
#include <mutex>
#include <span>
#include <string>

// This class reaches the drivers of the devices that are present. Our tools never load a driver
// themselves: they ask workers.
namespace syclcache {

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

/// DriverProcess asks the drivers through workers, so that a driver that crashes or hangs costs
/// only one answer. It may be shared between threads.
class DriverProcess {
public:
  /// Takes the helper's path. The drivers see `environment` as `syclcache run` would pass it on.
  /// They read their config files from `working_folder`, which is empty for our own.
  DriverProcess(std::string helper, os::Environment environment, std::string working_folder = {});

  const std::string& working_folder() const { return working_folder_; }

  /// Loads the digests of compiler files that the cache at `root` has, so that the workers need not
  /// read those files again.
  void use_digests_of(const std::string& root) { digests_.load(root); }

  /// Returns the devices in the order of the APIs. Throws InvalidValue if the helper cannot be run.
  /// Call it before the object is shared between threads.
  DeviceList find_devices(std::span<const Api> apis);

  /// Tries the hook, whose path is given as the environment has it. Throws InvalidValue if the
  /// helper cannot be run.
  HookTrial try_hook(Api api, const std::string& hook) const;

  /// Has the device's driver build the request, and returns exactly what a hook would store. It
  /// fails unless the worker arrives at the very key that the request has for this device. With
  /// `warms_up`, the time leaves out what a process pays only in its first build.
  CompilerOutput build(BuildRequest request, const PresentDevice& device, const JobControl& control,
                       bool warms_up = false) const;

  /// Ends the workers that have no job.
  void stop_workers() const;

private:
  os::Command command(const Workspace& workspace, const PresentDevice& device) const;
  std::shared_ptr<Worker> start_worker() const;
  Workers& workers_for(const PresentDevice& device) const;

  std::string helper_;
  os::Environment environment_;
  std::string working_folder_;
  FileDigests digests_;
  mutable std::mutex mutex_;
  /// These have found the devices, and so have their drivers loaded already.
  mutable ApiTable<std::shared_ptr<Worker>> finders_;
  mutable std::map<Digest, Workers> workers_;
};

} // namespace syclcache
