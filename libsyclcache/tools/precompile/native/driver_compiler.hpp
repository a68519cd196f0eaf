#pragma once

#include "precompile/native/driver_process.hpp"

#include <map>
#include <mutex>

namespace syclcache {

/// Meets demands for devices that are present, under the keys that their programs will use.
class DriverCompiler final : public Compiler {
public:
  /// Looks for the devices. Throws InvalidValue if there is none.
  DriverCompiler(DriverProcess drivers, std::span<const Api> apis);

  const DeviceSurvey& survey() const { return survey_; }

  std::optional<Omission> objection_to(const Demand& demand) const override;
  Candidate entry_for(const Demand& demand) const override;
  std::vector<std::string> setup_for(const Demand& demand) const override;
  CompilerOutput compile(const Demand& demand, std::optional<os::Duration> timeout) const override;

private:
  const PresentDevice& device_for(const Demand& demand) const;
  /// Measures it at the first call. If that fails, the whole of every build counts as its start.
  os::Duration start_time_of(const PresentDevice& device) const;

  DriverProcess drivers_;
  DeviceSurvey survey_;
  mutable std::mutex mutex_;
  mutable std::map<const PresentDevice*, os::Duration> start_times_;
};

} // namespace syclcache
