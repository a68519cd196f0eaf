#pragma once

#include "precompile/compiler.hpp"
#include "worker/driver_process.hpp"

#include <span>

namespace syclcache {

/// Returns one destination for each kind of device, since equal devices share their entries.
std::vector<Destination> destinations_of(std::span<const PresentDevice> devices);

/// DriverCompiler is the Compiler for devices that are present. Its entries have the very keys that
/// programs on those devices will use.
class DriverCompiler final : public Compiler {
public:
  /// Looks for the devices. Throws InvalidValue if there is none.
  DriverCompiler(std::unique_ptr<DriverProcess> drivers, std::span<const Api> apis);
  /// Compiles for the one device that a running program has described.
  DriverCompiler(std::unique_ptr<DriverProcess> drivers, const PresentDevice& device)
      : drivers_(std::move(drivers)), device_list_{{device}}, warms_up_(false) {}

  const DeviceList& device_list() const { return device_list_; }

  std::optional<Omission> omission_for(const PredictedBuild& build) const override;
  Candidate entry_for(const PredictedBuild& build) const override;
  std::vector<std::string> setup_for(const PredictedBuild& build) const override;
  CompilerOutput compile(const PredictedBuild& build, const JobControl& control) const override;
  void stop_workers() const override { drivers_->stop_workers(); }

private:
  const PresentDevice& device_for(const PredictedBuild& build) const;

  std::unique_ptr<DriverProcess> drivers_;
  DeviceList device_list_;
  /// A program may be waiting for a worker's first build, so then that is not put off.
  bool warms_up_ = true;
};

} // namespace syclcache
