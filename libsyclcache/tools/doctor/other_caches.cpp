#include "admin/dpcpp/tree.hpp"
#include "admin/kinds/places.hpp"
#include "doctor/checks.hpp"
#include "os/text.hpp"

#include <system_error>

#include <unistd.h>

namespace syclcache::doctor {
namespace {

struct OtherCache {
  std::string_view check;
  std::string_view switch_variable;
  admin::Layout layout;
  bool is_on_by_default;
  std::string_view under_syclcache;
};

constexpr OtherCache dpcpp_cache{"dpcpp_cache", "SYCL_CACHE_PERSISTENT", admin::Layout::Dpcpp,
                                 false,
                                 "Under 'syclcache run' and 'syclcache env' it keeps no images, "
                                 "since it can answer with stale code."};
constexpr OtherCache driver_cache{
    "driver_cache", "NEO_CACHE_PERSISTENT", admin::Layout::Driver, true,
    "Under syclcache it serves the builds that syclcache does not hold."};

std::string place_of(const OtherCache& cache, const os::Environment& environment) {
  const std::string root = admin::default_root(cache.layout, {}, environment);
  if (root.empty()) {
    return "it has no place, since HOME is not set";
  }
  return concat(::access(root.c_str(), F_OK) == 0 ? "it is in " : "there is none in ", root);
}

Finding finding_of_cache(const OtherCache& cache, const os::Environment& environment) {
  const auto value = os::value_of(environment, cache.switch_variable);
  const bool is_on = value ? *value != "0" : cache.is_on_by_default;
  const std::string text =
      concat(is_on ? "on in this shell (" : "off (", cache.switch_variable,
             value ? '=' + *value : " is unset", "); ", place_of(cache, environment));
  if (!is_on) {
    return {cache.check, Severity::Ok, text};
  }
  return {cache.check, Severity::Note, text, std::string(cache.under_syclcache)};
}

/// Also where the cache is off in this shell, since a job script may turn it on.
void check_dpcpp_hazards(const os::Environment& environment, Findings& findings) {
  const std::string root = admin::default_root(dpcpp_cache.layout, {}, environment);
  try {
    for (const admin::Problem& hazard :
         root.empty() ? std::vector<admin::Problem>() : admin::find_dpcpp_hazards(root)) {
      findings.push_back({dpcpp_cache.check, Severity::Problem,
                          concat(hazard.path, ": ", hazard.text),
                          "Run 'syclcache verify --repair --layout dpcpp'."});
    }
  } catch (const std::runtime_error& error) {
    findings.push_back({dpcpp_cache.check, Severity::Note, error.what()});
  }
}

Finding finding_of_driver_cache(const os::Environment& environment) {
  Finding finding = finding_of_cache(driver_cache, environment);
  const auto chosen = os::value_of(environment, "NEO_CACHE_DIR");
  if (finding.severity == Severity::Note && chosen && ::access(chosen->c_str(), F_OK) != 0) {
    finding.text = concat("off, because NEO_CACHE_DIR names ", *chosen, ", which does not exist");
    finding.remedy = "If you want that cache, create the folder: the driver does not.";
  }
  return finding;
}

} // namespace

void check_other_caches(const os::Environment& environment, Findings& findings) {
  const std::string value = os::value_of(environment, dpcpp_cache.switch_variable).value_or("0");
  if (value == "0" || value == "1") {
    findings.push_back(finding_of_cache(dpcpp_cache, environment));
  } else {
    findings.push_back({dpcpp_cache.check, Severity::Problem,
                        concat(dpcpp_cache.switch_variable, " is '", value,
                               "', which makes DPC++ programs throw an exception"),
                        "Set it to 0 or 1, or unset it."});
  }
  check_dpcpp_hazards(environment, findings);
  findings.push_back(finding_of_driver_cache(environment));
}

} // namespace syclcache::doctor
