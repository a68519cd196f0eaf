#pragma once

#include "precompile/native/driver_process.hpp"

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

  DriverProcess drivers_;
  DeviceSurvey survey_;
};

} // namespace syclcache
