#include "cache/candidate.hpp"

#include "image/spirv.hpp"
#include "intel/targets.hpp"
#include "intel/zebin.hpp"
#include "key/request.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

/// Release 0.1.0 stored some builds of SPIR-V under the key of others. Its entries for source have
/// keys that are no longer asked for.
std::string why_early_entry_may_be_wrong(const Key& key, const Entry& entry) {
  const auto field = [&key](std::string_view name) {
    return find_field(key.encoded(), name).value_or("");
  };
  if (has_odd_spacing(native_build_options(entry.binary)) &&
      !has_odd_spacing(field(key_field::options))) {
    return "was built with line ends or tabs in its options";
  }
  // Neither DPC++ nor ocloc has base flags.
  if (field(key_field::api) == name_of(Api::LevelZero) &&
      field(key_field::operation) == name_of(Operation::Link) && field(key_field::target).empty() &&
      std::ranges::none_of(entry.details.kernels, is_dpcpp_kernel_name)) {
    return "is a link whose base flags an earlier release did not record";
  }
  return {};
}

} // namespace

bool has_file_for(const Store& store, const Key& key) {
  try {
    return os::status_of(entry_path(store.root(), key.digest())).has_value();
  } catch (const std::system_error&) {
    // The lookup has reported what is wrong with the store.
    return false;
  }
}

std::string Candidate::why_outdated(const Entry& entry) const {
  if (const auto& recorded = entry.details.compiler_files) {
    const auto replaced =
        compiler_files ? replaced_files(*recorded, *compiler_files) : std::vector<std::string>();
    return replaced.empty() ? "" : concat("was built with another ", join(replaced, ", "));
  }
  if (entry.details.created < files_modified) {
    return "is older than a library of the compiler";
  }
  return why_early_entry_may_be_wrong(key, entry);
}

Candidate own_candidate(const BuildRequest& request, const DeviceProfile& device) {
  return {.key = make_key(request, device.identity),
          .compiler_files = device.identity.files.for_request(request),
          .files_modified = device.files_modified};
}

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
