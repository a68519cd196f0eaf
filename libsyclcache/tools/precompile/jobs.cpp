#include "precompile/jobs.hpp"

#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace syclcache {
namespace {

bool is_a_named_file(const Demand& demand, std::span<const std::string> named_files) {
  if (!demand.request.image ||
      std::find(named_files.begin(), named_files.end(), demand.name) == named_files.end()) {
    return false;
  }
  const auto file = os::status_of(demand.name);
  return file && file->size == demand.request.image->bytes().size();
}

/// On OpenCL a program compiles each SPIR-V module before it links them. Every driver but Intel's
/// for GPUs works in those calls, so they need entries too.
void add_compiles_for_links(std::vector<Demand>& demands) {
  std::vector<Demand> compiles;
  for (const Demand& link : demands) {
    const Destination& place = *link.destination;
    for (const BuildRequest& input : link.request.inputs) {
      if (place.api == Api::OpenCl && place.device_index && !is_intel_gpu(place.device) &&
          place.device.builds_spirv && input.image && input.image->format() == ImageFormat::Spirv) {
        compiles.push_back(
            {link.name, &place, input, {}, link.guess, link.workspace, link.program});
      }
    }
  }
  std::ranges::move(compiles, std::back_inserter(demands));
}

/// Gathers demands into orders, and orders into jobs.
class JobList {
public:
  explicit JobList(std::span<const std::string> named_files) : named_files_(named_files) {}

  void add(const Demand& demand, const Compiler& compiler) {
    Candidate entry = compiler.entry_for(demand);
    const auto [place, is_new_entry] = places_.try_emplace(entry.key.digest());
    auto& [job, order] = place->second;
    if (is_new_entry) {
      job = job_for(demand, compiler);
      order = jobs_[job].orders.size();
    } else if (!is_a_named_file(demand, named_files_)) {
      merge(demand, jobs_[job].orders[order]);
      return;
    }
    jobs_[job].orders.push_back({&demand, {demand.name}, std::move(entry)});
  }

  std::vector<Job> take() { return std::move(jobs_); }

private:
  using Run = std::tuple<const Compiler*, Digest, std::vector<std::string>>;

  std::size_t job_for(const Demand& demand, const Compiler& compiler) {
    const Run run{&compiler, digest_of(demand.request), compiler.setup_for(demand)};
    const auto [place, is_new] = runs_.try_emplace(run, jobs_.size());
    if (is_new) {
      jobs_.push_back({&compiler});
    }
    return place->second;
  }

  static void merge(const Demand& demand, Order& order) {
    if (order.names.back() != demand.name) {
      order.names.push_back(demand.name);
    }
    if (demand.guess.empty() && !order.demand->guess.empty()) {
      order.demand = &demand;
    }
  }

  std::span<const std::string> named_files_;
  std::vector<Job> jobs_;
  std::map<Run, std::size_t> runs_;
  /// For each key, the positions of its job and its order.
  std::map<Digest, std::pair<std::size_t, std::size_t>> places_;
};

} // namespace

Digest digest_of(const BuildRequest& request) {
  return make_key(request, TargetIdentity{}).digest();
}

std::uint64_t effort_of(const BuildRequest& request) {
  // Starting the compiler takes about as long as compiling this much SPIR-V.
  constexpr std::uint64_t start = 8 << 10;
  return start + image_size(request);
}

std::vector<Job> plan_jobs(Forecast& forecast, const Compilers& compilers,
                           std::span<const std::string> named_files) {
  add_compiles_for_links(forecast.demands);
  JobList list(named_files);
  for (const Demand& demand : forecast.demands) {
    const bool is_present = demand.destination->device_index.has_value();
    const Compiler& compiler = *(is_present ? compilers.for_devices : compilers.for_targets);
    std::optional<Omission> objection = compiler.objection_to(demand);
    if (!objection) {
      list.add(demand, compiler);
    } else if (!is_present && is_a_named_file(demand, named_files)) {
      throw InvalidValue(concat("cannot precompile ", demand.name, ": ", objection->reason));
    } else {
      forecast.omissions.push_back(std::move(*objection));
    }
  }
  std::vector<Job> jobs = list.take();
  std::stable_sort(jobs.begin(), jobs.end(), [](const Job& left, const Job& right) {
    return effort_of(left.demand().request) > effort_of(right.demand().request);
  });
  return jobs;
}

} // namespace syclcache
