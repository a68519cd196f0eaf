#include "options/destination_options.hpp"

#include "precompile/dpcpp/destinations.hpp"

#include <algorithm>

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
  std::vector<Api> apis = {Api::OpenCl, Api::LevelZero};
  const std::vector<std::string> names = invocation.values(api_option.name);
  for (const std::string& name : names) {
    if (std::none_of(apis.begin(), apis.end(), [&](Api api) { return name_of(api) == name; })) {
      throw InvalidValue(concat("--api: '", name, "' is not an API. Use opencl or level_zero."));
    }
  }
  std::erase_if(apis, [&names](Api api) {
    return !names.empty() && std::find(names.begin(), names.end(), name_of(api)) == names.end();
  });
  return apis;
}

std::vector<Destination> named_destinations(std::span<const Target* const> targets,
                                            std::span<const Api> apis) {
  std::vector<Destination> destinations;
  for (const Target* target : targets) {
    for (Destination& destination : destinations_for(*target, apis)) {
      destinations.push_back(std::move(destination));
    }
  }
  return destinations;
}

} // namespace syclcache::cli
