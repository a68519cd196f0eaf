#include "doctor/drivers.hpp"

#include "intel/targets.hpp"
#include "os/text.hpp"
#include "precompile/ocloc.hpp"
#include "worker/driver_process.hpp"

#include <algorithm>
#include <set>

namespace syclcache::doctor {
namespace {

constexpr std::string_view reinstall = "Install syclcache again.";
constexpr std::string_view mend_driver =
    "Check the driver's installation, with a program that does not use syclcache.";

/// Returns the hook's path as the API's variable lists it, or an empty text if it is not listed.
std::string hook_in(const os::Environment& environment, const ApiNames& names) {
  const std::string list = os::value_of(environment, names.hook.variable).value_or("");
  for (const std::string& item : split(list, names.hook.separators)) {
    if (names.hook.is_named_by(item)) {
      return item;
    }
  }
  return {};
}

Finding finding_of_device(const PresentDevice& device) {
  const DeviceIdentity& identity = device.profile.identity;
  std::string text = concat(device.capabilities.name, " (", name_of(device.api()));
  if (!identity.driver_version.empty()) {
    text += ", driver " + identity.driver_version;
  }
  text += identity.target.empty() ? ")" : concat(", ", identity.target, ')');
  if (device.why_not_cached().empty()) {
    return {"device", Severity::Ok, text};
  }
  const bool is_setting = device.why_not_cached().ends_with("asks for a real build");
  Finding finding = finding_from_message("device", Severity::Problem, device.why_not_cached(),
                                         is_setting ? "Unset it when you are done." : mend_driver);
  finding.text = concat("nothing is stored for ", text, ": ", finding.text);
  return finding;
}

Finding finding_of_trial(Api api, const ApiNames& names, const std::string& hook,
                         const HookTrial& trial) {
  const auto problem = [&names](std::string text, std::string_view remedy) {
    return Finding{names.hook_check, Severity::Problem, std::move(text), std::string(remedy)};
  };
  if (!trial.load_error.empty()) {
    return problem("it cannot be loaded: " + trial.load_error, reinstall);
  }
  if (!trial.failure.empty()) {
    return problem("a trial build failed: " + trial.failure, mend_driver);
  }
  if (!trial.has_built) {
    return {names.hook_check, Severity::Note, "not tried, since there is no device to build for"};
  }
  if (trial.was_intercepted) {
    return {names.hook_check, Severity::Ok, concat("intercepted a trial build (", hook, ')')};
  }
  if (api == Api::OpenCl && !trial.was_loaded) {
    return problem(concat("the loader ", trial.loader,
                          " does not support layers, and no preloaded library has reached it"),
                   reach_loader_without_layers);
  }
  return problem(hook + " did not see a trial build",
                 concat("Try without the other items of ", names.hook.variable,
                        ". If that does not help, install syclcache again."));
}

Finding finding_of_shell(const ApiNames& names, const std::string& hook,
                         const os::Environment& shell) {
  const std::string present = hook_in(shell, names);
  if (present == hook) {
    return {names.hook_check, Severity::Ok, "on in this shell"};
  }
  return {names.hook_check, Severity::Note,
          present.empty() ? "not on in this shell" : "this shell has another copy on: " + present,
          "Start programs with 'syclcache run', or say: eval \"$(syclcache env)\""};
}

std::vector<PresentDevice> examine_api(Api api, const ApiNames& names, const CheckContext& context,
                                       Findings& findings) {
  const std::string hook = hook_in(context.hooked, names);
  const HookTrial trial = DriverProcess(context.helper, context.hooked).try_hook(api, hook);
  if (trial.lacks_loader) {
    // Most machines have only one of the two APIs.
    findings.push_back(finding_from_message(names.loader_check, Severity::Note, trial.failure, ""));
    return {};
  }
  if (!trial.loader.empty()) {
    findings.push_back({names.loader_check, Severity::Ok, trial.loader});
  }
  if (!context.settings.wants(names.setting)) {
    findings.push_back({names.hook_check, Severity::Note, "turned off by the setting hooks",
                        "To cache this API's builds too, set SYCLCACHE_HOOKS=all."});
  } else if (hook.empty()) {
    findings.push_back({names.hook_check, Severity::Problem,
                        concat(names.hook.file, " or a part of it is not installed"),
                        std::string(reinstall)});
  } else {
    findings.push_back(finding_of_trial(api, names, hook, trial));
    if (trial.was_intercepted) {
      findings.push_back(finding_of_shell(names, hook, context.shell));
    }
  }

  DeviceList survey = DriverProcess(context.helper, context.shell).find_devices({{api}});
  std::ranges::transform(survey.devices, std::back_inserter(findings), finding_of_device);
  for (const std::string& problem : survey.problems) {
    findings.push_back(finding_from_message("device", Severity::Problem, problem, mend_driver));
  }
  return std::move(survey.devices);
}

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

std::vector<PresentDevice> check_api(Api api, const CheckContext& context, Findings& findings) {
  const ApiNames& names = api_names[api];
  try {
    return examine_api(api, names, context, findings);
  } catch (const std::runtime_error& error) {
    findings.push_back(finding_from_message(names.hook_check, Severity::Problem,
                                            concat("it could not be tried: ", error.what()),
                                            "Mend that, and run 'syclcache doctor' again."));
    return {};
  }
}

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
