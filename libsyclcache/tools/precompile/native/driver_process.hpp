#pragma once

#include "cache/write_back.hpp"
#include "precompile/compiler.hpp"
#include "precompile/native/present_device.hpp"
#include "store/file_digests.hpp"

#include <span>
#include <string>

namespace syclcache {

class Workspace;

/// What came of building a tiny program on an API's first device, with a hook on.
struct HookTrial {
  bool lacks_loader = false;
  /// The loader's path.
  std::string loader;
  /// Whether the hook was in the process once the drivers had started, and if it cannot be, why.
  bool was_loaded = false;
  std::string load_error;
  /// False if there is no device, or after a failure.
  bool has_built = false;
  bool was_intercepted = false;
  std::string failure;
};

/// Reaches the drivers through child processes, so that one that crashes or hangs costs one answer.
/// It may be shared between threads.
class DriverProcess {
public:
  /// `helper` is the path of that program. Its drivers see `environment` as `syclcache run` would
  /// pass it on.
  DriverProcess(std::string helper, os::Environment environment);

  /// Spares the children the reading of the compiler's files that this store has digests of.
  void use_digests_of(const std::string& root) { digests_.load(root); }

  /// In the order of the APIs. Throws InvalidValue if the helper cannot be run. Call it before the
  /// object is shared.
  DeviceSurvey find_devices(std::span<const Api> apis);

  /// `hook` is as the environment names it. Throws InvalidValue if the helper cannot be run.
  HookTrial try_hook(Api api, const std::string& hook) const;

  /// What the device's driver makes of the request, exactly as a hook would store it.
  CompilerOutput build(const BuildRequest& request, const PresentDevice& device,
                       std::optional<os::Duration> timeout) const;
  /// Returns by how much a process's first build is slower than later ones, since it has to load
  /// the compiler. The time that build() reports includes that.
  std::optional<os::Duration> time_start(const PresentDevice& device) const;

private:
  /// Returns the failure, if any, and the log.
  CompilerOutput ask(const Workspace& workspace, std::vector<std::string> arguments,
                     std::optional<os::Duration> timeout,
                     const std::string& working_folder = {}) const;

  std::string helper_;
  os::Environment environment_;
  FileDigests digests_;
};

} // namespace syclcache
