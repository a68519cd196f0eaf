#include "cache/precompiled.hpp"

#include "intel/targets.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

bool has_file_for(const Store& store, const Key& key) {
  try {
    return os::status_of(entry_path(store.root(), key.digest())).has_value();
  } catch (const std::system_error&) {
    // The lookup has reported what is wrong with the store.
    return false;
  }
}

} // namespace

std::vector<Candidate> precompiled_candidates(const BuildRequest& request,
                                              const DeviceProfile& profile) {
  const DeviceIdentity& device = profile.identity;
  std::vector<Candidate> candidates;
  if (device.target.empty()) {
    return candidates;
  }
  TargetIdentity target{device.api, device.target, driver_build_number(device.driver_version),
                        device.settings};
  if (!target.driver_build.empty() && !device.compiler.empty()) {
    candidates.push_back({make_key(request, target), device.compiler,
                          device.files.for_request(request), profile.files_modified});
  }
  target.driver_build = any_driver;
  candidates.push_back({make_key(request, target)});
  return candidates;
}

std::string describe_other_targets(const BuildRequest& request, const DeviceProfile& profile,
                                   const std::deque<Store>& stores) {
  const DeviceIdentity& device = profile.identity;
  const auto is_stored = [&stores](const Candidate& candidate) {
    return std::ranges::any_of(
        stores, [&](const Store& store) { return has_file_for(store, candidate.key); });
  };
  std::vector<std::string> others;
  DeviceProfile other = profile;
  for (const Target& target : all_targets()) {
    other.identity.target = target.name;
    if (target.name != device.target &&
        std::ranges::any_of(precompiled_candidates(request, other), is_stored)) {
      others.emplace_back(target.name);
    }
  }
  return others.empty()
             ? std::string()
             : concat("it is precompiled for ", join(others, ", "), ", but the device is ",
                      device.target.empty() ? device.name : device.target);
}

} // namespace syclcache
