#include "backend/opencl/job.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/answers.hpp"
#include "backend/opencl/device.hpp"
#include "image/native_binary.hpp"
#include "key/options.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::opencl {
namespace {

/// Devices that run the same code.
struct Group {
  const DeviceFacts* facts;
  Devices devices;
};

/// Throws if a device cannot be identified.
std::vector<Group> group_devices(const Dispatch& cl, const Devices& devices) {
  std::vector<Group> groups;
  for (cl_device_id device : devices) {
    const DeviceFacts& facts = facts_of(cl, device);
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& other) {
      return other.facts->profile.identity == facts.profile.identity;
    });
    (group != groups.end() ? *group : groups.emplace_back(&facts)).devices.push_back(device);
  }
  return groups;
}

bool may_have_argument_names(const BuildRequest& request) {
  return (request.image && request.image->format() != ImageFormat::Spirv) ||
         request.options.find("-cl-kernel-arg-info") != std::string::npos ||
         std::any_of(request.inputs.begin(), request.inputs.end(), may_have_argument_names);
}

/// PoCL tidies the options that it gives back. The others keep them as they are.
std::string options_as_reported(const std::string& options, DriverFamily family) {
  if (family != DriverFamily::Pocl) {
    return options;
  }
  std::vector<std::string> tokens = option_tokens(options);
  std::erase(tokens, "-create-library");
  return join(tokens, " ");
}

/// The result of Job::run, which serves every group.
struct WholeBuild {
  std::optional<Attempt> attempt;
  std::optional<Compilation> compilation;
};

/// Gets one program for one group.
class GroupBuilder final : public Builder {
public:
  /// `whole` takes the result of Job::run, and may have it from another group. If it is null, the
  /// group is built apart.
  GroupBuilder(const Dispatch& cl, const Job& job, const Devices& devices, WholeBuild* whole)
      : cl_(cl), job_(job), devices_(devices), whole_(whole) {}

  bool load(Entry entry) override {
    const std::vector<std::string_view> binaries(devices_.size(), entry.binary);
    own_.program = load_program(cl_, job_.context, devices_, binaries, job_.request);
    if (own_.program) {
      hit_ = std::move(entry);
    }
    return hit_.has_value();
  }

  bool build(std::string_view salt) override {
    if (whole_ == nullptr) {
      own_ = job_.run_apart(devices_, salt);
    } else {
      if (!whole_->attempt) {
        whole_->attempt = job_.run(salt);
      }
      attempt_ = &*whole_->attempt;
    }
    return attempt_->error == CL_SUCCESS;
  }

  std::optional<Compilation>& compilation() override {
    return whole_ != nullptr ? whole_->compilation : Builder::compilation();
  }

  BuildProduct read_back() override {
    if (const std::string why = job_.why_not_stored ? job_.why_not_stored() : ""; !why.empty()) {
      throw std::runtime_error(why);
    }
    BuildProduct product{binary(), kernels(), log(), answers()};
    // Intel's GPU driver lists the kernels of the context's first device, whichever it built for.
    if (is_executable() && product.kernels.empty() &&
        facts_of(cl_, devices_.front()).family == DriverFamily::IntelGpu) {
      product.kernels = native_kernel_names(product.binary.view());
    }
    if (is_executable() && has_constants(job_.request)) {
      drop_embedded_ir(product.binary.span());
    }
    return product;
  }

  /// What the real thing says, or would have said, of the device.
  DevicePart part(cl_device_id device, bool with_binary) const {
    return {device, options_as_reported(job_.request.options, facts_of(cl_, device).family), log(),
            answers(), with_binary || !is_executable() ? binary() : Buffer()};
  }

  JobResult finish(const BuildResult& outcome) {
    JobResult result{.error = attempt_->error, .is_outdated = outcome.is_outdated};
    if (outcome.outcome == Outcome::Denied) {
      result.denial = outcome.reason;
    }
    if (hit_) {
      for (cl_device_id device : devices_) {
        result.parts.push_back(part(device, false));
      }
    }
    result.program = std::move(attempt_->program);
    return result;
  }

private:
  bool is_executable() const {
    return result_type(job_.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  }

  Buffer binary() const {
    return hit_ ? Buffer(hit_->binary)
                : read_binary(cl_, attempt_->program.get(), devices_.front(),
                              whole_ != nullptr ? job_.devices : devices_);
  }

  std::string log() const {
    return hit_ ? hit_->details.log
                : read_build_log(cl_, attempt_->program.get(), devices_.front());
  }

  std::vector<std::string> kernels() const {
    return is_executable() ? read_kernel_names(cl_, attempt_->program.get())
                           : std::vector<std::string>();
  }

  /// Intel's GPU driver has them all in its binaries, and only source has any to lose.
  std::string answers() const {
    if (hit_) {
      return hit_->details.answers;
    }
    const bool needed = facts_of(cl_, devices_.front()).family != DriverFamily::IntelGpu &&
                        may_have_argument_names(job_.request);
    return needed ? record_answers(cl_, attempt_->program.get(), kernels()) : std::string();
  }

  const Dispatch& cl_;
  const Job& job_;
  const Devices& devices_;
  WholeBuild* whole_;
  Attempt own_;
  Attempt* attempt_ = &own_;
  std::optional<Entry> hit_;
};

BuildResult resolve(Cache& cache, const Job& job, const Group& group, Builder& builder) {
  return cache.get_or_build(job.request, group.facts->profile, builder, job.why_uncacheable);
}

/// Without groups, nothing is known of the devices.
JobResult run_whole(const Dispatch& cl, Cache& cache, const Job& job,
                    const std::vector<Group>& groups) {
  WholeBuild whole;
  GroupBuilder builder(cl, job, job.devices, &whole);
  return builder.finish(groups.empty() ? cache.build_uncached(job.why_uncacheable, builder)
                                       : resolve(cache, job, groups.front(), builder));
}

/// Gets a binary for each group and makes one program of them all. Nothing if any step fails.
std::optional<JobResult> run_in_parts(const Dispatch& cl, Cache& cache, Job& job,
                                      const std::vector<Group>& groups) {
  std::vector<DevicePart> parts = std::move(job.kept);
  WholeBuild whole;
  bool is_outdated = false;
  for (const Group& group : groups) {
    GroupBuilder builder(cl, job, group.devices, job.run_apart ? nullptr : &whole);
    const BuildResult outcome = resolve(cache, job, group, builder);
    is_outdated |= outcome.is_outdated;
    if (outcome.outcome == Outcome::Denied || (whole.attempt && !outcome.succeeded())) {
      return builder.finish(outcome);
    }
    if (!outcome.succeeded()) {
      return std::nullopt;
    }
    for (cl_device_id device : group.devices) {
      parts.push_back(builder.part(device, true));
    }
  }

  if (whole.attempt) {
    return JobResult{.error = whole.attempt->error,
                     .program = std::move(whole.attempt->program),
                     .is_outdated = is_outdated};
  }

  const auto order = query_list<cl_device_id>(cl.clGetContextInfo, job.context, CL_CONTEXT_DEVICES);
  std::sort(parts.begin(), parts.end(), [&](const DevicePart& a, const DevicePart& b) {
    return std::find(order.begin(), order.end(), a.device) <
           std::find(order.begin(), order.end(), b.device);
  });
  Devices devices;
  std::vector<std::string_view> binaries;
  for (const DevicePart& part : parts) {
    devices.push_back(part.device);
    binaries.push_back(part.binary.view());
  }
  Program program = load_program(cl, job.context, devices, binaries, job.request);
  if (!program) {
    return std::nullopt;
  }
  for (DevicePart& part : parts) {
    if (result_type(job.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      part.binary = {};
    }
  }
  return JobResult{
      .program = std::move(program), .parts = std::move(parts), .is_outdated = is_outdated};
}

} // namespace

JobResult run_job(const Dispatch& cl, Cache& cache, Job job) {
  std::string trouble = "it did not work for each kind of device apart";
  std::vector<Group> groups;
  notice_changed_settings();
  try {
    groups = group_devices(cl, job.devices);
    if ((groups.size() == 1 || !job.why_uncacheable.empty()) && job.kept.empty()) {
      return run_whole(cl, cache, job, groups);
    }
    if (auto result = run_in_parts(cl, cache, job, groups)) {
      return std::move(*result);
    }
  } catch (const std::runtime_error& error) {
    trouble = error.what();
  }
  // The real thing, so that a failure leaves the driver's own error and logs.
  job.why_uncacheable = trouble;
  return run_whole(cl, cache, job, groups);
}

} // namespace syclcache::opencl
