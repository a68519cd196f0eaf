#include "backend/opencl/job.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/device.hpp"
#include "image/native_binary.hpp"
#include "key/include_options.hpp"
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

/// Gets one program for one group.
class GroupBuilder final : public Builder {
public:
  GroupBuilder(const Dispatch& cl, const Job& job, const Devices& devices, bool apart)
      : cl_(cl), job_(job), devices_(devices), apart_(apart) {}

  bool load(Entry entry) override {
    const std::vector<std::string_view> binaries(devices_.size(), entry.binary);
    attempt_.program = load_program(cl_, job_.context, devices_, binaries, job_.request);
    if (attempt_.program) {
      hit_ = std::move(entry);
    }
    return hit_.has_value();
  }

  bool build() override {
    attempt_ = apart_ ? job_.run_apart(devices_) : job_.run();
    return attempt_.error == CL_SUCCESS;
  }

  BuildProduct read_back() override {
    if (const std::string reason = job_.why_outdated ? job_.why_outdated() : ""; !reason.empty()) {
      throw std::runtime_error(reason);
    }
    cl_program program = attempt_.program.get();
    BuildProduct product{.binary = binary(), .log = log()};
    if (result_type(job_.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      product.kernels =
          split(query_text(cl_.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), ";");
      if (has_constants(job_.request)) {
        drop_embedded_ir(product.binary.span());
      }
    }
    return product;
  }

  Buffer binary() const {
    return hit_ ? Buffer(hit_->binary) : read_binary(cl_, attempt_.program.get(), devices_.front());
  }

  std::string log() const {
    return hit_ ? hit_->details.log : read_build_log(cl_, attempt_.program.get(), devices_.front());
  }

  JobResult finish(const BuildResult& outcome) {
    JobResult result{attempt_.error, std::move(attempt_.program)};
    if (outcome.outcome == Outcome::Denied) {
      result.denial = outcome.reason;
    }
    for (cl_device_id device : hit_ ? devices_ : Devices()) {
      result.parts.push_back({device, job_.request.options, hit_->details.log});
    }
    return result;
  }

private:
  const Dispatch& cl_;
  const Job& job_;
  const Devices& devices_;
  bool apart_;
  Attempt attempt_;
  std::optional<Entry> hit_;
};

BuildResult resolve(Cache& cache, const Job& job, const Group& group, Builder& builder) {
  return job.why_uncacheable.empty()
             ? cache.get_or_build(job.request, group.facts->profile, builder)
             : cache.build_uncached(job.why_uncacheable, builder);
}

bool reads_source(const BuildRequest& request) {
  return request.image && request.image->format() == ImageFormat::Source;
}

std::string why_driver_prevents_caching(const Job& job, const DeviceFacts& facts) {
  if (!facts.profile.why_uncacheable.empty()) {
    return facts.profile.why_uncacheable;
  }
  for (const Field& setting :
       reads_source(job.request) ? facts.profile.identity.settings : Fields()) {
    if (!is_self_contained(setting.value)) {
      return concat(setting.name, " adds options that read files");
    }
  }
  return why_settings_are_unknown(facts.family);
}

JobResult run_uncached(const Dispatch& cl, Cache& cache, const Job& job, std::string_view reason) {
  GroupBuilder builder(cl, job, job.devices, false);
  return builder.finish(cache.build_uncached(reason, builder));
}

/// Gets a binary for each group and makes one program of them all. Nothing if any step fails.
std::optional<JobResult> run_in_parts(const Dispatch& cl, Cache& cache, Job& job,
                                      const std::vector<Group>& groups) {
  std::vector<DevicePart> parts = std::move(job.kept);
  for (const Group& group : groups) {
    GroupBuilder builder(cl, job, group.devices, true);
    const BuildResult outcome = resolve(cache, job, group, builder);
    if (outcome.outcome == Outcome::Denied) {
      return builder.finish(outcome);
    }
    if (!outcome.succeeded()) {
      return std::nullopt;
    }
    for (cl_device_id device : group.devices) {
      parts.push_back({device, job.request.options, builder.log(), builder.binary()});
    }
  }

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
    part.binary = {};
  }
  return JobResult{.program = std::move(program), .parts = std::move(parts)};
}

} // namespace

JobResult run_job(const Dispatch& cl, Cache& cache, Job job) {
  std::string trouble = "it did not work for each kind of device apart";
  try {
    const std::vector<Group> groups = group_devices(cl, job.devices);
    for (auto group = groups.begin(); group != groups.end() && job.why_uncacheable.empty();
         ++group) {
      job.why_uncacheable = why_driver_prevents_caching(job, *group->facts);
    }
    if ((groups.size() == 1 || !job.why_uncacheable.empty()) && job.kept.empty()) {
      GroupBuilder builder(cl, job, job.devices, false);
      return builder.finish(resolve(cache, job, groups.front(), builder));
    }
    if (auto result = run_in_parts(cl, cache, job, groups)) {
      return std::move(*result);
    }
  } catch (const std::runtime_error& error) {
    trouble = error.what();
  }
  // The real thing, so that a failure leaves the driver's own error and logs.
  return run_uncached(cl, cache, job, trouble);
}

} // namespace syclcache::opencl
