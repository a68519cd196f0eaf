#include "backend/opencl/job.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/answers.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/uneven_groups.hpp"
#include "intel/zebin.hpp"
#include "key/options.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::opencl {
namespace {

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

/// The result of Job::run, which serves every kind of device.
struct WholeBuild {
  std::optional<Attempt> attempt;
  std::optional<Compilation> compilation;
  /// How many kinds of device it is for.
  std::int64_t kinds = 1;

  JobResult finish(bool is_outdated) {
    return {.error = attempt->error,
            .program = std::move(attempt->program),
            .is_outdated = is_outdated};
  }
};

/// Gets one program for devices of one kind.
class KindBuilder final : public Builder {
public:
  /// `whole` takes the result of Job::run, and may have it from another kind.
  KindBuilder(const Dispatch& cl, const Job& job, const Devices& devices, WholeBuild& whole)
      : cl_(cl), job_(job), devices_(devices), whole_(whole) {}

  bool load(Entry entry) override {
    if (!is_spirv_compile(job_.request)) {
      const std::vector<std::string_view> binaries(devices_.size(), entry.binary);
      loaded_ = load_program(cl_, job_.context, devices_, binaries, job_.request);
      if (!loaded_) {
        return false;
      }
    }
    hit_ = std::move(entry);
    return true;
  }

  bool build(std::string_view salt) override {
    if (!whole_.attempt) {
      whole_.attempt = job_.run(salt);
    }
    return whole_.attempt->error == CL_SUCCESS;
  }

  std::optional<Compilation>& compilation() override { return whole_.compilation; }

  BuildProduct read_back() override {
    if (const std::string why = job_.why_not_stored ? job_.why_not_stored() : ""; !why.empty()) {
      throw std::runtime_error(why);
    }
    cl_program built = whole_.attempt->program.get();
    BuildProduct product{read_binary(cl_, built, devices_.front(), job_.devices), kernels(), log(),
                         answers()};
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

  std::string log() const override {
    return read_build_log(cl_, whole_.attempt->program.get(), devices_.front());
  }

  /// The entries of all kinds together save the one build.
  void amend(EntryDetails& details) const override { details.build_time /= whole_.kinds; }

  /// After a hit: what the real thing would have said of each device.
  std::vector<DevicePart> parts(bool with_binaries) const {
    std::vector<DevicePart> parts;
    parts.reserve(devices_.size());
    for (cl_device_id device : devices_) {
      parts.push_back({device,
                       options_as_reported(job_.request.options, facts_of(cl_, device).family),
                       hit_->details.log, hit_->details.answers,
                       with_binaries || !is_executable() ? Buffer(hit_->binary) : Buffer()});
    }
    return parts;
  }

  JobResult finish(const BuildResult& outcome) {
    if (outcome.outcome == Outcome::Denied) {
      return {.denial = outcome.reason};
    }
    return hit_ ? JobResult{.program = std::move(loaded_), .parts = parts(false)}
                : whole_.finish(outcome.is_outdated);
  }

private:
  bool is_executable() const {
    return result_type(job_.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  }

  std::vector<std::string> kernels() const {
    return is_executable() ? read_kernel_names(cl_, whole_.attempt->program.get())
                           : std::vector<std::string>();
  }

  /// Intel's GPU driver has all that is asked of kernels in its binaries, and only source has any
  /// of it to lose.
  std::string answers() const {
    const bool needed =
        !is_executable() || (facts_of(cl_, devices_.front()).family != DriverFamily::IntelGpu &&
                             may_have_argument_names(job_.request));
    return needed ? record_answers(cl_, whole_.attempt->program.get(), kernels()) : std::string();
  }

  const Dispatch& cl_;
  const Job& job_;
  const Devices& devices_;
  WholeBuild& whole_;
  Program loaded_;
  std::optional<Entry> hit_;
};

/// One program of the binaries that the parts have. None if the driver refuses them.
JobResult load_parts(const Dispatch& cl, const Job& job, std::vector<DevicePart> parts) {
  std::ranges::sort(parts, {}, [&](const DevicePart& part) {
    return std::ranges::find(job.devices, part.device);
  });
  std::vector<std::string_view> binaries(parts.size());
  std::ranges::transform(parts, binaries.begin(),
                         [](const DevicePart& part) { return part.binary.view(); });
  Program program = load_program(cl, job.context, job.devices, binaries, job.request);
  for (DevicePart& part : parts) {
    if (result_type(job.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      part.binary = {};
    }
  }
  return {.program = std::move(program), .parts = std::move(parts)};
}

/// Throws std::runtime_error if the job has to be done without the cache after all.
JobResult run_for_each_kind(const Dispatch& cl, Cache& cache, const Job& job) {
  const std::vector<Devices> kinds =
      job.why_uncacheable.empty() ? kinds_of_devices(cl, job.devices) : std::vector(1, job.devices);
  WholeBuild whole{.kinds = std::ssize(kinds)};
  std::vector<DevicePart> parts;
  bool is_outdated = false;
  for (const Devices& kind : kinds) {
    KindBuilder builder(cl, job, kind, whole);
    const BuildResult outcome = cache.get_or_build(job.request, facts_of(cl, kind.front()).profile,
                                                   builder, job.why_uncacheable);
    if (kinds.size() == 1 || !outcome.succeeded()) {
      return builder.finish(outcome);
    }
    if (outcome.outcome == Outcome::Hit) {
      std::ranges::move(builder.parts(true), std::back_inserter(parts));
    }
    is_outdated |= outcome.is_outdated;
  }
  if (whole.attempt) {
    return whole.finish(is_outdated);
  }
  if (is_spirv_compile(job.request)) {
    return {.parts = std::move(parts)};
  }
  JobResult result = load_parts(cl, job, std::move(parts));
  if (!result.program) {
    throw std::runtime_error("the driver refuses the binaries of unlike devices in one program");
  }
  return result;
}

JobResult run_through_cache(const Dispatch& cl, Cache& cache, const Job& job) {
  std::string trouble;
  try {
    return run_for_each_kind(cl, cache, job);
  } catch (const std::runtime_error& error) {
    trouble = error.what();
  }
  // The real thing, so that a failure leaves the driver's own error and logs.
  WholeBuild whole;
  KindBuilder builder(cl, job, job.devices, whole);
  const DeviceProfile* device = nullptr;
  try {
    device = &facts_of(cl, job.devices.front()).profile;
  } catch (const std::runtime_error&) {
    return builder.finish(cache.build_uncached(trouble, builder));
  }
  return builder.finish(cache.get_or_build(job.request, *device, builder, trouble));
}

/// A real link on Intel's GPU driver refuses uneven work-groups if one of its inputs was made of a
/// binary, as that of a hit is. Loading the link's own binary mends that.
JobResult with_uneven_groups(const Dispatch& cl, const Job& job, JobResult linked) try {
  std::vector<DevicePart> parts;
  for (cl_device_id device : job.devices) {
    if (!forgets_uneven_groups(cl, device, job.request)) {
      return linked;
    }
    parts.push_back({.device = device,
                     .options = job.request.options,
                     .log = read_build_log(cl, linked.program.get(), device),
                     .binary = read_binary(cl, linked.program.get(), device, job.devices)});
  }
  JobResult loaded = load_parts(cl, job, std::move(parts));
  loaded.is_outdated = linked.is_outdated;
  return std::move(loaded.program ? loaded : linked);
} catch (const std::runtime_error&) {
  return linked;
}

} // namespace

bool is_spirv_compile(const BuildRequest& request) {
  return request.operation == Operation::Compile && request.image &&
         request.image->format() == ImageFormat::Spirv;
}

bool leaves_il_to_the_link(const Dispatch& cl, cl_device_id device) try {
  return facts_of(cl, device).family == DriverFamily::IntelGpu;
} catch (const std::runtime_error&) {
  return false;
}

bool can_be_cached(const Dispatch& cl, const Job& job) try {
  return job.why_uncacheable.empty() && std::ranges::all_of(job.devices, [&](cl_device_id device) {
           return facts_of(cl, device).profile.why_uncacheable.empty();
         });
} catch (const std::runtime_error&) {
  return false;
}

std::vector<Devices> kinds_of_devices(const Dispatch& cl, const Devices& devices) {
  std::vector<Devices> kinds;
  for (cl_device_id device : devices) {
    const auto kind = std::ranges::find_if(kinds, [&](const Devices& other) {
      return facts_of(cl, other.front()).profile.identity == facts_of(cl, device).profile.identity;
    });
    (kind != kinds.end() ? *kind : kinds.emplace_back()).push_back(device);
  }
  return kinds;
}

JobResult run_job(const Dispatch& cl, Cache& cache, const Job& job) {
  notice_changed_settings();
  if (is_spirv_compile(job.request) && leaves_il_to_the_link(cl, job.devices.front())) {
    Attempt attempt = job.run({});
    return {attempt.error, std::move(attempt.program)};
  }
  JobResult result = run_through_cache(cl, cache, job);
  const bool is_real_link = job.request.operation == Operation::Link && result.program &&
                            result.error == CL_SUCCESS && result.parts.empty();
  if (is_real_link) {
    return with_uneven_groups(cl, job, std::move(result));
  }
  return result;
}

} // namespace syclcache::opencl
