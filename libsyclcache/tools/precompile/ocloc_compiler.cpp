#include "precompile/ocloc_compiler.hpp"

#include "intel/zebin.hpp"
#include "precompile/driver_parity.hpp"

namespace syclcache {

std::optional<Omission> OclocCompiler::objection_to(const Demand& demand) const {
  std::string reason = why_ocloc_differs(ocloc_, demand.request);
  if (reason.empty()) {
    return std::nullopt;
  }
  return Omission{demand.name, demand.destination, OmissionKind::Unpredictable, std::move(reason)};
}

Candidate OclocCompiler::entry_for(const Demand& demand) const {
  const TargetIdentity target{
      demand.destination->api, std::string(demand.destination->target->name),
      for_any_driver_ ? std::string(any_driver) : driver_build_number(ocloc_.version()), settings_};
  if (for_any_driver_) {
    return {make_key(demand.request, target)};
  }
  return {make_key(demand.request, target), ocloc_.compiler(),
          ocloc_.files().for_request(demand.request)};
}

std::vector<std::string> OclocCompiler::setup_for(const Demand& demand) const {
  return ocloc_flags(ocloc_, demand.request, *demand.destination->target, demand.destination->api);
}

CompilerOutput OclocCompiler::compile(const Demand& demand,
                                      std::optional<os::Duration> timeout) const {
  CompilerOutput output = ocloc_.compile(demand.request, setup_for(demand), timeout);
  if (output.failure.empty()) {
    output.kernels = native_kernel_names(output.binary);
    drop_embedded_ir(output.binary);
  }
  return output;
}

} // namespace syclcache
