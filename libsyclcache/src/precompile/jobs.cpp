#include "precompile/jobs.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/driver_parity.hpp"

#include <algorithm>

namespace syclcache {

std::vector<Job> plan_jobs(const Ocloc& ocloc, std::span<const Input> inputs,
                           std::span<const Target* const> targets) {
  std::vector<Job> jobs;
  for (const Input& input : inputs) {
    if (const std::string why = why_ocloc_differs(ocloc, input.request); !why.empty()) {
      throw InvalidValue(concat("cannot precompile ", input.name, ": ", why));
    }
    for (const Target* target : targets) {
      for (const Api api : input.apis) {
        std::vector<std::string> flags = ocloc_flags(ocloc, input.request, *target, api);
        if (jobs.empty() || jobs.back().input != &input || jobs.back().flags != flags) {
          jobs.push_back({&input, target, {}, std::move(flags)});
        }
        jobs.back().apis.push_back(api);
      }
    }
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const Job& left, const Job& right) {
    return image_size(left.input->request) > image_size(right.input->request);
  });
  return jobs;
}

} // namespace syclcache
