#include "cache/candidate.hpp"

#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "key/options.hpp"
#include "os/text.hpp"

#include <algorithm>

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

} // namespace syclcache
