#pragma once

#include "cli/verb.hpp"
#include "precompile/demand.hpp"

#include <vector>

// --target and --api, for the verbs that look ahead to a device. What is not acceptable is an
// InvalidValue.
namespace syclcache::cli {

inline constexpr Option api_option{"--api", "API", "Only for opencl, or only for level_zero"};

struct TargetChoice {
  /// In the order given, each once.
  std::vector<const Target*> named;
  /// Whether "native" is among them, which stands for the devices that are present.
  bool native = false;

  bool empty() const { return named.empty() && !native; }
};

/// From every --target, each of which may be a list with commas.
TargetChoice chosen_targets(const Invocation& invocation);

/// Those that --api names, or both.
std::vector<Api> chosen_apis(const Invocation& invocation);

/// Each of the targets with each of the APIs.
std::vector<Destination> named_destinations(std::span<const Target* const> targets,
                                            std::span<const Api> apis);

} // namespace syclcache::cli
