#include "precompile/jobs.hpp"

#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

namespace syclcache {
namespace {

bool is_a_named_file(const PredictedBuild& build, std::span<const std::string> named_files) {
  if (!build.request.image ||
      std::find(named_files.begin(), named_files.end(), build.name) == named_files.end()) {
    return false;
  }
  const auto file = os::status_of(build.name);
  return file && file->size == build.request.image->bytes().size();
}

/// JobList groups builds by their cache entry, and entries by their compilation.
class JobList {
public:
  explicit JobList(std::span<const std::string> named_files) : named_files_(named_files) {}

  void add(const PredictedBuild& build, const Compiler& compiler) {
    Candidate candidate = compiler.entry_for(build);
    const auto [place, is_new_entry] = places_.try_emplace(candidate.key.digest());
    auto& [job, entry] = place->second;
    if (is_new_entry) {
      job = job_for(build, compiler);
      entry = jobs_[job].entries.size();
    } else if (!is_a_named_file(build, named_files_)) {
      merge(build, jobs_[job].entries[entry]);
      return;
    }
    jobs_[job].entries.push_back({&build, {build.name}, std::move(candidate)});
  }

  std::vector<CompileJob> take() { return std::move(jobs_); }

private:
  using Compilation = std::tuple<const Compiler*, Digest, std::vector<std::string>>;

  std::size_t job_for(const PredictedBuild& build, const Compiler& compiler) {
    const Compilation compilation{&compiler, request_digest(build.request),
                                  compiler.setup_for(build)};
    const auto [place, is_new] = compilations_.try_emplace(compilation, jobs_.size());
    if (is_new) {
      jobs_.push_back({&compiler});
    }
    return place->second;
  }

  static void merge(const PredictedBuild& build, PlannedEntry& planned) {
    if (planned.names.back() != build.name) {
      planned.names.push_back(build.name);
    }
    if (build.guess.empty() && !planned.build->guess.empty()) {
      planned.build = &build;
    }
  }

  std::span<const std::string> named_files_;
  std::vector<CompileJob> jobs_;
  std::map<Compilation, std::size_t> compilations_;
  /// This maps each key to the position of its job, and to its position among that job's entries.
  std::map<Digest, std::pair<std::size_t, std::size_t>> places_;
};

/// A WorkUnit is a request for one target. It covers both APIs, since they may share a compilation.
/// Units are assigned to shares in the order of these members.
struct WorkUnit {
  /// Units for devices that are present sort last, so that a machine's devices have no effect on
  /// the split for named targets.
  bool is_for_devices;
  /// The cost is negated, so that the largest sorts first.
  std::int64_t cost;
  Digest request;
  std::string_view target;

  auto operator<=>(const WorkUnit&) const = default;
};

WorkUnit work_unit_of(const PredictedBuild& build) {
  const bool is_for_devices = build.destination->device_index.has_value();
  return {is_for_devices, -static_cast<std::int64_t>(cost_of(build.request)),
          request_digest(build.request), is_for_devices ? "" : build.destination->target->name};
}

} // namespace

void add_compiles_for_links(std::vector<PredictedBuild>& builds) {
  std::vector<PredictedBuild> compiles;
  for (const PredictedBuild& link : builds) {
    const Destination& place = *link.destination;
    for (const BuildRequest& input : link.request.inputs) {
      if (place.api == Api::OpenCl && place.device_index && !is_intel_gpu(place.device) &&
          place.device.builds_spirv && input.image && input.image->format() == ImageFormat::Spirv &&
          !input.part) {
        compiles.push_back(
            {link.name, &place, input, {}, link.guess, link.workspace, link.program});
      }
    }
  }
  std::ranges::move(compiles, std::back_inserter(builds));
}

std::vector<CompileJob> plan_jobs(Prediction& prediction, const Compilers& compilers,
                                  std::span<const std::string> named_files) {
  JobList list(named_files);
  for (const PredictedBuild& build : prediction.builds) {
    const bool is_present = build.destination->device_index.has_value();
    const Compiler& compiler = *(is_present ? compilers.for_devices : compilers.for_targets);
    std::optional<Omission> omission = compiler.omission_for(build);
    if (!omission) {
      list.add(build, compiler);
    } else if (!is_present && is_a_named_file(build, named_files)) {
      throw InvalidValue(concat("cannot precompile ", build.name, ": ", omission->reason));
    } else {
      prediction.omissions.push_back(std::move(*omission));
    }
  }
  std::vector<CompileJob> jobs = list.take();
  std::stable_sort(jobs.begin(), jobs.end(), [](const CompileJob& left, const CompileJob& right) {
    return cost_of(left.build().request) > cost_of(right.build().request);
  });
  return jobs;
}

WorkShare parse_share(std::string_view text) {
  const std::size_t slash = text.find('/');
  const WorkShare share{parse_unsigned(text.substr(0, slash)).value_or(0),
                        parse_unsigned(text.substr(slash + 1)).value_or(0)};
  if (slash == std::string_view::npos || share.number == 0 || share.number > share.count) {
    throw InvalidValue(concat("'", text, "' is not I/N with I from 1 to N, such as 2/8."));
  }
  return share;
}

void keep_share(std::vector<PredictedBuild>& builds, const WorkShare& share) {
  std::map<WorkUnit, std::uint64_t> owners;
  for (const PredictedBuild& build : builds) {
    owners.try_emplace(work_unit_of(build));
  }

  // Each unit goes to the share that has least so far.
  using Load = std::pair<std::int64_t, std::uint64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  while (loads.size() < std::min<std::uint64_t>(share.count, owners.size())) {
    loads.emplace(0, loads.size() + 1);
  }
  for (auto& [unit, owner] : owners) {
    const auto [load, number] = loads.top();
    loads.pop();
    loads.emplace(load - unit.cost, number);
    owner = number;
  }
  std::erase_if(builds, [&](const PredictedBuild& build) {
    return owners.at(work_unit_of(build)) != share.number;
  });
}

} // namespace syclcache
