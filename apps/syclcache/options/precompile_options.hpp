#pragma once

#include "cli/verb.hpp"
#include "precompile/prediction.hpp"
#include "worker/driver_process.hpp"

#include <vector>

// These are the options of the verbs that name devices, compilers or the kernels to compile.
// The functions throw InvalidValue for a value that they do not accept.
namespace syclcache::cli {

inline constexpr Option api_option{"--api", "API", "Only for opencl, or only for level_zero"};
inline constexpr Option ocloc_option{"--ocloc", "PATH",
                                     "The offline compiler, if not the ocloc on PATH"};
inline constexpr Option kernel_choice_option{"--kernel", "TEXT",
                                             "Only the kernels with this in their names"};
inline constexpr Option long_report_option{"--all", "", "Print every line, and not a summary"};

/// TargetChoice holds the values of --target.
struct TargetChoice {
  /// The targets are in the order given, each once.
  std::vector<const Target*> named;
  /// This is true if "native" was given, which stands for the devices that are present.
  bool native = false;

  bool empty() const { return named.empty() && !native; }
};

/// Parses every --target, each of which may be a list with commas.
TargetChoice chosen_targets(const Invocation& invocation);

/// Returns the APIs that --api names, or all of them if it is not given.
std::vector<Api> chosen_apis(const Invocation& invocation);

/// Returns the program that --ocloc names, or else "ocloc".
std::string chosen_ocloc(const Invocation& invocation);

/// Returns the path of syclcache-driver-helper, which is installed beside the hooks.
std::string driver_helper_path();

/// Returns access to this machine's drivers, which run in the helper's process.
DriverProcess find_drivers(const Invocation& invocation);

} // namespace syclcache::cli
