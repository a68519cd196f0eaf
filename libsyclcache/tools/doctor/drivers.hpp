#pragma once

#include "config/settings.hpp"
#include "doctor/findings.hpp"
#include "hook/names.hpp"
#include "worker/driver_process.hpp"

// These are the checks of `doctor` that start drivers and compilers. They do so in child processes,
// whose builds go to a scratch folder.
namespace syclcache::doctor {

inline constexpr std::string_view reach_loader_without_layers =
    "Set SYCLCACHE_HOOKS=all, or use a loader with layers, such as ocl-icd 2.3 or that of Khronos.";

/// ApiNames holds the names of an API's checks, of its hook, and of the setting that selects it.
struct ApiNames {
  std::string_view loader_check;
  std::string_view hook_check;
  HookName hook;
  Hooks setting;
};

inline constexpr ApiTable<ApiNames> api_names{
    {"opencl_loader", "opencl_hook", opencl_hook, Hooks::OpenCl},
    {"level_zero_loader", "level_zero_hook", level_zero_hook, Hooks::LevelZero}};

/// CheckContext holds what is needed to start those processes.
struct CheckContext {
  /// This is the path of the program that loads drivers.
  std::string helper;
  /// `shell` has the user's variables, and `hooked` has the same with the hooks turned on.
  os::Environment shell;
  os::Environment hooked;
  Settings settings;
};

/// Checks the API's loader, its devices, and whether our hook intercepts a build. Returns the
/// devices.
std::vector<PresentDevice> check_api(Api api, const CheckContext& context, Findings& findings);

/// Checks whether the Intel GPUs among the devices would hit what `program` precompiles. That is a
/// copy of ocloc, Intel's offline compiler.
void check_ocloc(const std::string& program, const os::Environment& environment,
                 std::span<const PresentDevice> devices, Findings& findings);

} // namespace syclcache::doctor
