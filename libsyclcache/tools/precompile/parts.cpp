#include "precompile/parts.hpp"

#include "intel/cuttable.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace syclcache {
namespace {

/// Each part costs a compiler's start now, and a load in every run that uses it. So none is planned
/// that has less than about this share of its image.
constexpr double min_share_of_image = 1.0 / 32;

/// PartPlanner lists the parts of one image for one destination that hold the chosen kernels: those
/// that are cached, and those that are still needed.
class PartPlanner {
public:
  PartPlanner(const CuttableRequest& request, const PredictedBuild& whole, const Compiler& compiler,
              KernelChoice& choice)
      : request_(request), whole_(whole), compiler_(compiler) {
    for (const std::string_view kernel : request.kernels()) {
      is_chosen_.push_back(choice.picks(std::string(kernel)));
    }
    is_missing_ = is_chosen_;
  }

  bool are_all_chosen() const { return are_all_chosen_in(request_.all_kernels()); }

  /// Adds the parts that the cache has, and returns whether they hold all chosen kernels.
  bool add_cached(const Cache& cache) {
    const auto is_chosen = [this](std::size_t kernel) { return is_chosen_[kernel]; };
    for (std::vector<KernelRange> ranges{request_.all_kernels()}; !ranges.empty();) {
      const KernelRange range = ranges.back();
      ranges.pop_back();
      if (std::ranges::none_of(range.kernels(), is_chosen)) {
        continue;
      }
      if (range.size() > 1) {
        std::ranges::copy(range.halves(), std::back_inserter(ranges));
      }
      const Candidate candidate = compiler_.entry_for(build_of(request_.request_to_find(range)));
      if (const auto entry = cache.look_ahead(candidate, false)) {
        cached_.insert(range);
        const std::vector<std::size_t> held = request_.numbers_of(entry->details.kernels);
        if (std::ranges::any_of(held, is_chosen)) {
          add(range, held);
        }
      }
    }
    return std::ranges::count(is_missing_, true) == 0;
  }

  /// Adds parts for the other chosen kernels. Each has at most this share of the chosen kernels'
  /// code, if it can.
  void add_missing(double max_share) {
    std::vector<std::size_t> chosen = request_.all_kernels().kernels();
    std::erase_if(chosen, [this](std::size_t kernel) { return !is_chosen_[kernel]; });
    const auto code_size = static_cast<double>(request_.code_size_of(chosen));
    add_missing_in(request_.all_kernels(), static_cast<std::size_t>(code_size * max_share));
  }

  std::vector<PredictedBuild> take() { return std::move(builds_); }

private:
  PredictedBuild build_of(BuildRequest request) const {
    PredictedBuild build = whole_;
    build.request = std::move(request);
    return build;
  }

  void add(KernelRange range, std::span<const std::size_t> kernels) {
    builds_.push_back(build_of_part(whole_, request_, range, kernels));
    for (const std::size_t kernel : kernels) {
      is_missing_[kernel] = false;
    }
  }

  bool are_all_chosen_in(KernelRange range) const {
    return std::ranges::all_of(range.kernels(),
                               [this](std::size_t kernel) { return is_chosen_[kernel]; });
  }

  void add_missing_in(KernelRange range, std::size_t max_code_size) {
    std::vector<std::size_t> kernels = range.kernels();
    std::erase_if(kernels, [this](std::size_t kernel) { return !is_missing_[kernel]; });
    if (kernels.empty()) {
      return;
    }
    // A key names only the range. If parts left out what was not chosen, two choices would put
    // different kernels under one key.
    if (range.size() > 1 && (cached_.contains(range) || !are_all_chosen_in(range) ||
                             request_.code_size_of(kernels) > max_code_size)) {
      for (const KernelRange half : range.halves()) {
        add_missing_in(half, max_code_size);
      }
    } else {
      add(range, kernels);
    }
  }

  const CuttableRequest& request_;
  PredictedBuild whole_;
  const Compiler& compiler_;
  std::vector<bool> is_chosen_;
  std::vector<bool> is_missing_;
  std::set<KernelRange> cached_;
  std::vector<PredictedBuild> builds_;
};

/// Returns the builds of the parts that take the place of this one, or none if it stays whole.
/// `fair_share` is the cost of all pending work for each compiler.
std::vector<PredictedBuild> parts_of(const PredictedBuild& build, const Compiler& compiler,
                                     const Cache& cache, double fair_share, KernelChoice& choice) {
  const auto request = cuttable_form_of(build);
  if (!request) {
    return {};
  }
  PartPlanner planner(*request, build, compiler, choice);
  if (build.is_recorded && planner.are_all_chosen()) {
    return {};
  }
  if (!planner.add_cached(cache)) {
    const double share_of_image = fair_share / static_cast<double>(cost_of(build.request));
    if (share_of_image >= 1 && planner.are_all_chosen()) {
      return {};
    }
    // Sizes only hint at times, so each compiler gets two parts or more to even that out.
    planner.add_missing(share_of_image >= 1 ? 1
                                            : std::max(share_of_image * 0.6, min_share_of_image));
  }
  return planner.take();
}

} // namespace

bool takes_parts(const Destination& destination) {
  const DeviceCapabilities& device = destination.device;
  return !destination.device_index || is_intel_gpu(device) || device.is_intel_cpu_runtime;
}

std::shared_ptr<const CuttableRequest> cuttable_form_of(const PredictedBuild& build) {
  const auto device = [&build] { return build.destination->device; };
  return takes_parts(*build.destination) ? CuttableRequest::examine(build.request, device).cuttable
                                         : nullptr;
}

PredictedBuild build_of_part(PredictedBuild whole, const CuttableRequest& request,
                             KernelRange range, std::span<const std::size_t> kernels) {
  whole.request = request.request_to_build(range, kernels);
  whole.recorded_time.reset();
  return whole;
}

void omit_parts(Prediction& prediction, std::string_view reason) {
  const auto is_part = [](const PredictedBuild& build) { return has_part(build.request); };
  for (const PredictedBuild& build : prediction.builds) {
    if (is_part(build)) {
      prediction.omissions.push_back(
          {build.name, build.destination, OmissionKind::Unpredictable, std::string(reason)});
    }
  }
  std::erase_if(prediction.builds, is_part);
}

bool cut_large_images(std::vector<PredictedBuild>& builds, std::span<const CompileJob> jobs,
                      const Cache& cache, std::size_t parallel_jobs, KernelChoice& choice) {
  std::map<const Destination*, const Compiler*> compilers;
  std::set<Digest> missing;
  double pending_cost = 0;
  for (const CompileJob& job : jobs) {
    const std::size_t missing_before = missing.size();
    for (const PlannedEntry& entry : job.entries) {
      compilers[entry.build->destination] = job.compiler;
      if (!cache.has_file_for(entry.candidate.key)) {
        missing.insert(entry.candidate.key.digest());
      }
    }
    pending_cost +=
        missing.size() > missing_before ? static_cast<double>(cost_of(job.build().request)) : 0;
  }

  std::map<std::size_t, std::vector<PredictedBuild>> replacements;
  for (std::size_t index = 0; index < builds.size() && !missing.empty(); ++index) {
    const PredictedBuild& build = builds[index];
    const Compiler* compiler = compilers[build.destination];
    if ((build.is_recorded && choice.is_everything()) || compiler == nullptr ||
        compiler->omission_for(build) ||
        !missing.contains(compiler->entry_for(build).key.digest())) {
      continue;
    }
    auto parts = parts_of(build, *compiler, cache,
                          pending_cost / static_cast<double>(parallel_jobs), choice);
    if (!parts.empty()) {
      replacements[index] = std::move(parts);
    }
  }
  if (replacements.empty()) {
    return false;
  }
  std::vector<PredictedBuild> wholes = std::exchange(builds, {});
  for (std::size_t index = 0; index < wholes.size(); ++index) {
    if (const auto parts = replacements.find(index); parts != replacements.end()) {
      std::ranges::move(parts->second, std::back_inserter(builds));
    } else {
      builds.push_back(std::move(wholes[index]));
    }
  }
  return true;
}

} // namespace syclcache
