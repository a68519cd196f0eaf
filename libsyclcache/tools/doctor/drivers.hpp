#pragma once

#include "config/settings.hpp"
#include "doctor/findings.hpp"
#include "precompile/native/driver_process.hpp"

// The checks that start drivers and compilers. They do so in child processes, whose builds go to a
// scratch folder.
namespace syclcache::doctor {

struct CheckContext {
  /// The path of the program that loads drivers.
  std::string helper;
  /// The user's variables, and the same with the hooks turned on.
  os::Environment shell;
  os::Environment hooked;
  Settings settings;
};

/// The API's loader, its devices and its hook. Returns the devices.
std::vector<PresentDevice> check_api(Api api, const CheckContext& context, Findings& findings);

/// Whether the Intel GPUs among the devices would hit what this ocloc precompiles.
void check_ocloc(const std::string& program, const os::Environment& environment,
                 std::span<const PresentDevice> devices, Findings& findings);

} // namespace syclcache::doctor
