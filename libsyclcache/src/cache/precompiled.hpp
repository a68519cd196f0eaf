#pragma once

#include "cache/resolution.hpp"

#include <deque>
#include <string>
#include <vector>

// How a device that is present finds what was compiled ahead of time.
namespace syclcache {

/// The driver's own build first. Code from another compiler is used only if the user has asked for
/// that by precompiling for any driver.
std::vector<Candidate> precompiled_candidates(const BuildRequest& request,
                                              const DeviceProfile& profile);

/// If the request is precompiled for other targets, words that name them and the device's own.
/// It looks for dozens of files, so it is only for a miss that somebody is told about.
std::string describe_other_targets(const BuildRequest& request, const DeviceProfile& profile,
                                   const std::deque<Store>& stores);

} // namespace syclcache
