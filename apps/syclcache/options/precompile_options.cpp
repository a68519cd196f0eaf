#include "options/precompile_options.hpp"

#include "cache/helper.hpp"
#include "launch/hooks.hpp"
#include "options/common_options.hpp"
#include "precompile/prediction.hpp"

#include <algorithm>
#include <set>

namespace syclcache::cli {

TargetChoice chosen_targets(const Invocation& invocation) {
  TargetChoice choice;
  for (const std::string& word : split(join(invocation.values("--target"), ","), ",")) {
    if (to_lower(trim(word)) == "native") {
      choice.native = true;
      continue;
    }
    try {
      const Target* target = &parse_target(trim(word));
      if (std::find(choice.named.begin(), choice.named.end(), target) == choice.named.end()) {
        choice.named.push_back(target);
      }
    } catch (const std::invalid_argument& error) {
      throw InvalidValue(error.what());
    }
  }
  return choice;
}

std::vector<Api> chosen_apis(const Invocation& invocation) {
  std::set<Api> apis;
  for (const std::string& name : invocation.values(api_option.name)) {
    try {
      apis.insert(parse_api(name));
    } catch (const InvalidValue& error) {
      throw InvalidValue(concat(api_option.name, ": ", error.what()));
    }
  }
  return apis.empty() ? std::vector(all_apis.begin(), all_apis.end())
                      : std::vector(apis.begin(), apis.end());
}

std::string chosen_ocloc(const Invocation& invocation) {
  return invocation.value(ocloc_option.name).value_or("ocloc");
}

std::string driver_helper_path() {
  return concat(hook_folder(), driver_helper_name);
}

DriverProcess find_drivers(const Invocation& invocation) {
  return {driver_helper_path(), invocation.environment};
}

} // namespace syclcache::cli
