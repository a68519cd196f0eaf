#include "backend/opencl/build.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/answers.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/parts.hpp"
#include "backend/opencl/program.hpp"
#include "intel/options.hpp"
#include "intel/zebin.hpp"
#include "key/request.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::opencl {
namespace {

bool may_have_argument_names(const BuildRequest& request) {
  return (request.image && request.image->format() != ImageFormat::Spirv) ||
         request.options.find(option_spelling(BuildOption::KernelArgumentInfo)) !=
             std::string::npos ||
         std::any_of(request.inputs.begin(), request.inputs.end(), may_have_argument_names);
}

/// Returns the options as the driver would report them after a real build.
std::string options_as_reported(const std::string& options, const DriverQuirks& quirks) {
  if (!quirks.normalizes_options) {
    return options;
  }
  std::vector<std::string> tokens = option_tokens(options);
  std::erase(tokens, option_spelling(BuildOption::CreateLibrary));
  return join(tokens, " ");
}

/// The one real call to the driver, which serves every kind of device.
struct WholeBuild {
  std::optional<ProgramResult> attempt;
  std::optional<Compilation> compilation;
  /// How many kinds of device it is for.
  std::int64_t kinds = 1;

  ProgramResult finish(BuildResult report) {
    attempt->report = std::move(report);
    return std::move(*attempt);
  }
};

/// Gets one program for devices of one kind.
class KindBuilder final : public Builder {
public:
  /// `whole` takes the result of BuildCall::run, and may have it from another kind.
  KindBuilder(const Dispatch& cl, const BuildCall& call, const Devices& devices, WholeBuild& whole)
      : cl_(cl), call_(call), devices_(devices), whole_(whole) {}

  bool load(Entry entry) override {
    if (!is_spirv_compile(call_.request)) {
      const std::vector<std::string_view> binaries(devices_.size(), entry.binary);
      loaded_ = load_program(cl_, call_.context, devices_, binaries, call_.request);
      if (!loaded_) {
        return false;
      }
    }
    hit_ = std::move(entry);
    return true;
  }

  bool build(std::string_view salt) override {
    if (!whole_.attempt) {
      whole_.attempt = call_.run(salt);
    }
    return whole_.attempt->error == CL_SUCCESS;
  }

  std::optional<Compilation>& compilation() override { return whole_.compilation; }

  BuildProduct read_back() override {
    if (const std::string why = call_.why_not_stored ? call_.why_not_stored() : ""; !why.empty()) {
      throw std::runtime_error(why);
    }
    cl_program built = whole_.attempt->program.get();
    BuildProduct product{read_binary(cl_, built, devices_.front(), call_.devices), kernels(), log(),
                         answers()};
    if (is_executable() && product.kernels.empty() &&
        quirks_of(cl_, devices_.front()).lists_kernels_of_first_device) {
      product.kernels = native_kernel_names(product.binary.view());
    }
    if (is_executable() && has_constants(call_.request)) {
      drop_embedded_ir(product.binary.span());
    }
    return product;
  }

  std::string log() const override {
    return read_build_log(cl_, whole_.attempt->program.get(), devices_.front());
  }

  /// The entries of all kinds together save the one build.
  void amend(EntryDetails& details) const override { details.build_time /= whole_.kinds; }

  /// Returns, after a hit, what a real build would have reported for each device.
  std::vector<DeviceBuildInfo> infos(bool with_binaries) const {
    std::vector<DeviceBuildInfo> infos;
    infos.reserve(devices_.size());
    for (cl_device_id device : devices_) {
      infos.push_back({device, options_as_reported(call_.request.options, quirks_of(cl_, device)),
                       hit_->details.log, hit_->details.answers,
                       with_binaries || !is_executable() ? Buffer(hit_->binary) : Buffer()});
    }
    return infos;
  }

  DeviceCapabilities capabilities() const override {
    return capabilities_of(cl_, devices_.front());
  }

  ProgramResult finish(BuildResult report) {
    if (hit_) {
      return {.program = std::move(loaded_), .infos = infos(false), .report = std::move(report)};
    }
    const bool was_built =
        report.outcome == Outcome::Built || report.outcome == Outcome::BuildFailed;
    return was_built ? whole_.finish(std::move(report))
                     : ProgramResult{.report = std::move(report)};
  }

private:
  bool is_executable() const {
    return result_type(call_.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  }

  std::vector<std::string> kernels() const {
    return is_executable() ? read_kernel_names(cl_, whole_.attempt->program.get())
                           : std::vector<std::string>();
  }

  /// Records the answers that a binary would lose. Of an executable, only source has any to lose.
  std::string answers() const {
    const bool needed =
        !is_executable() || (!quirks_of(cl_, devices_.front()).keeps_kernel_info_in_binary &&
                             may_have_argument_names(call_.request));
    return needed ? record_answers(cl_, whole_.attempt->program.get(), kernels()) : std::string();
  }

  const Dispatch& cl_;
  const BuildCall& call_;
  const Devices& devices_;
  WholeBuild& whole_;
  Program loaded_;
  std::optional<Entry> hit_;
};

/// Makes one program from the binaries of all devices. The result has no program if the driver
/// refuses them.
ProgramResult load_binaries(const Dispatch& cl, const BuildCall& call,
                            std::vector<DeviceBuildInfo> infos) {
  std::ranges::sort(infos, {}, [&](const DeviceBuildInfo& info) {
    return std::ranges::find(call.devices, info.device);
  });
  std::vector<std::string_view> binaries(infos.size());
  std::ranges::transform(infos, binaries.begin(),
                         [](const DeviceBuildInfo& info) { return info.binary.view(); });
  Program program = load_program(cl, call.context, call.devices, binaries, call.request);
  for (DeviceBuildInfo& info : infos) {
    if (result_type(call.request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      info.binary = {};
    }
  }
  return {.program = std::move(program), .infos = std::move(infos)};
}

/// Takes the call through the cache once for each kind of device. Returns nothing if all kinds hit,
/// but the driver refuses their binaries in one program.
std::optional<ProgramResult> run_for_each_kind(const Dispatch& cl, Cache& cache,
                                               const BuildCall& call) {
  const std::vector<Devices> kinds = call.why_uncacheable.empty()
                                         ? kinds_of_devices(cl, call.devices)
                                         : std::vector(1, call.devices);
  OnMiss on_miss = call.on_miss;
  if (kinds.size() > 1) {
    on_miss.why_whole = unlike_devices_reason;
  }
  WholeBuild whole{.kinds = std::ssize(kinds)};
  std::vector<DeviceBuildInfo> infos;
  bool is_outdated = false;
  for (const Devices& kind : kinds) {
    KindBuilder builder(cl, call, kind, whole);
    const BuildResult outcome = cache.get_or_build(call.request, profile_of(cl, kind.front()),
                                                   builder, call.why_uncacheable, on_miss);
    if (kinds.size() == 1 || !outcome.succeeded()) {
      return builder.finish(outcome);
    }
    if (outcome.outcome == Outcome::Hit) {
      std::ranges::move(builder.infos(true), std::back_inserter(infos));
    }
    is_outdated |= outcome.is_outdated;
  }
  if (whole.attempt) {
    return whole.finish({.is_outdated = is_outdated});
  }
  if (is_spirv_compile(call.request)) {
    return ProgramResult{.infos = std::move(infos)};
  }
  ProgramResult result = load_binaries(cl, call, std::move(infos));
  if (!result.program) {
    return std::nullopt;
  }
  return result;
}

/// Has the driver do the call without the cache, so that a failure leaves the driver's own error
/// and logs.
ProgramResult run_uncached(const Dispatch& cl, Cache& cache, const BuildCall& call,
                           std::string_view reason) {
  WholeBuild whole;
  KindBuilder builder(cl, call, call.devices, whole);
  const DeviceProfile* profile = find_profile(cl, call.devices.front());
  return builder.finish(
      profile != nullptr ? cache.get_or_build(call.request, *profile, builder, reason, call.on_miss)
                         : cache.build_uncached(reason, builder));
}

ProgramResult run_through_cache(const Dispatch& cl, Cache& cache, const BuildCall& call) {
  const auto is_identified = [&](cl_device_id device) {
    return find_profile(cl, device) != nullptr;
  };
  if (call.why_uncacheable.empty() ? !std::ranges::all_of(call.devices, is_identified)
                                   : !is_identified(call.devices.front())) {
    return run_uncached(cl, cache, call, unidentified_device_reason);
  }
  std::string reason = "the driver refuses the binaries of unlike devices in one program";
  try {
    if (std::optional<ProgramResult> result = run_for_each_kind(cl, cache, call)) {
      return std::move(*result);
    }
  } catch (const DriverError& failure) {
    reason = failure.what();
  }
  return run_uncached(cl, cache, call, reason);
}

/// A real link on Intel's GPU driver refuses uneven work-groups if one of its inputs was made of a
/// binary, as that of a hit is. Loading the link's own binary mends that.
ProgramResult with_non_uniform_groups(const Dispatch& cl, const BuildCall& call,
                                      ProgramResult linked) try {
  std::vector<DeviceBuildInfo> infos;
  for (cl_device_id device : call.devices) {
    if (!forgets_non_uniform_groups(cl, device, call.request)) {
      return linked;
    }
    infos.push_back({.device = device,
                     .options = call.request.options,
                     .log = read_build_log(cl, linked.program.get(), device),
                     .binary = read_binary(cl, linked.program.get(), device, call.devices)});
  }
  ProgramResult loaded = load_binaries(cl, call, std::move(infos));
  loaded.report = linked.report;
  return std::move(loaded.program ? loaded : linked);
} catch (const std::runtime_error&) {
  return linked;
}

} // namespace

bool is_spirv_compile(const BuildRequest& request) {
  return request.operation == Operation::Compile && request.image &&
         request.image->format() == ImageFormat::Spirv;
}

bool can_be_cached(const Dispatch& cl, const BuildCall& call) {
  return call.why_uncacheable.empty() &&
         std::ranges::all_of(call.devices, [&](cl_device_id device) {
           const DeviceProfile* profile = find_profile(cl, device);
           return profile != nullptr && profile->why_uncacheable.empty();
         });
}

std::vector<Devices> kinds_of_devices(const Dispatch& cl, const Devices& devices) {
  std::vector<Devices> kinds;
  for (cl_device_id device : devices) {
    const auto kind = std::ranges::find_if(kinds, [&](const Devices& other) {
      return profile_of(cl, other.front()).identity == profile_of(cl, device).identity;
    });
    (kind != kinds.end() ? *kind : kinds.emplace_back()).push_back(device);
  }
  return kinds;
}

ProgramResult get_or_build_program(const Dispatch& cl, Cache& cache, const BuildCall& call) {
  notice_changed_settings();
  // A call that does nothing needs no entry, is not counted, and is made in every mode.
  if (is_spirv_compile(call.request) &&
      quirks_of(cl, call.devices.front()).compiles_spirv_at_link) {
    return call.run({});
  }
  ProgramResult result = run_through_cache(cl, cache, call);
  if (result.report.deferred) {
    result.parted =
        make_parted_program(cl, cache, call.context, call.devices, result.report.deferred);
  }
  const bool is_real_link = call.request.operation == Operation::Link && result.program &&
                            result.error == CL_SUCCESS && result.infos.empty();
  if (is_real_link) {
    return with_non_uniform_groups(cl, call, std::move(result));
  }
  return result;
}

} // namespace syclcache::opencl
