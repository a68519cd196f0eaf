#include "precompile/ocloc.hpp"

#include "doctor/drivers.hpp"
#include "os/text.hpp"

#include <set>

namespace syclcache::doctor {
namespace {

Finding compare_with_driver(const Ocloc& ocloc, const DeviceIdentity& device) {
  const auto mismatch = [](const std::string& how) {
    return Finding{"ocloc", Severity::Problem, how + ", so what it precompiles would not hit",
                   "Use the ocloc that came with the driver, or precompile with --target native or "
                   "--any-driver."};
  };
  if (driver_build_number(ocloc.version()) != driver_build_number(device.driver_version)) {
    return mismatch(concat("ocloc is ", ocloc.version(), " and the driver of ", device.target,
                           " is ", device.driver_version));
  }
  if (!lists_compiler(device.compiler, ocloc.compiler())) {
    return mismatch(concat("ocloc loads the compiler with build id ", ocloc.compiler(),
                           " and the driver of ", device.target, " loads ", device.compiler));
  }
  return {"ocloc", Severity::Ok,
          concat(ocloc.version(), " has the version and the compiler of the driver of ",
                 device.target)};
}

} // namespace

void check_ocloc(const std::string& program, const os::Environment& environment,
                 std::span<const PresentDevice> devices, Findings& findings) {
  // Both APIs come from one driver, which spells its version in two ways.
  std::set<std::string> compared;
  const auto ask = [&](const PresentDevice* device) {
    try {
      const std::vector targets(device != nullptr ? 1 : 0,
                                device != nullptr ? device->target() : nullptr);
      const Ocloc ocloc(program, environment, targets);
      findings.push_back(device != nullptr
                             ? compare_with_driver(ocloc, device->profile.identity)
                             : Finding{"ocloc", Severity::Ok,
                                       ocloc.version() + ", with no Intel GPU to compare it with"});
    } catch (const std::runtime_error& error) {
      Finding finding = finding_from_message("ocloc", Severity::Note, error.what(), "");
      finding.text += " (only 'precompile' for a named target needs it)";
      findings.push_back(std::move(finding));
    }
  };
  for (const PresentDevice& device : devices) {
    const DeviceIdentity& identity = device.profile.identity;
    if (device.target() != nullptr &&
        compared
            .insert(concat(identity.target, ' ', driver_build_number(identity.driver_version), ' ',
                           identity.compiler))
            .second) {
      ask(&device);
    }
  }
  if (compared.empty()) {
    ask(nullptr);
  }
}

} // namespace syclcache::doctor
