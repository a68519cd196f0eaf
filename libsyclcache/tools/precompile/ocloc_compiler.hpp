#pragma once

#include "precompile/compiler.hpp"
#include "precompile/ocloc.hpp"

namespace syclcache {

/// Meets demands for named targets, with no device.
class OclocCompiler final : public Compiler {
public:
  /// `settings` are from ocloc_environment().
  OclocCompiler(Ocloc ocloc, Fields settings, bool for_any_driver)
      : ocloc_(std::move(ocloc)), settings_(std::move(settings)), for_any_driver_(for_any_driver) {}

  const Ocloc& ocloc() const { return ocloc_; }

  std::optional<Omission> objection_to(const Demand& demand) const override;
  Candidate entry_for(const Demand& demand) const override;
  std::vector<std::string> setup_for(const Demand& demand) const override;
  CompilerOutput compile(const Demand& demand, std::optional<os::Duration> timeout) const override;

private:
  Ocloc ocloc_;
  Fields settings_;
  bool for_any_driver_;
};

} // namespace syclcache
