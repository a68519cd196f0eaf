#include "precompile/native/driver_compiler.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {

DriverCompiler::DriverCompiler(DriverProcess drivers, std::span<const Api> apis)
    : drivers_(std::move(drivers)), survey_(drivers_.find_devices(apis)) {
  if (survey_.devices.empty()) {
    const std::string causes = join(survey_.problems, "; ");
    throw InvalidValue(concat("--target native finds no device",
                              causes.empty() ? "" : concat(" (", causes, ')'),
                              ". Install a driver, or name a GPU, as in --target intel_gpu_pvc."));
  }
}

const PresentDevice& DriverCompiler::device_for(const Demand& demand) const {
  const Destination& place = *demand.destination;
  return *std::find_if(survey_.devices.begin(), survey_.devices.end(), [&](const auto& device) {
    return device.api() == place.api && device.index == place.device_index;
  });
}

std::optional<Omission> DriverCompiler::objection_to(const Demand& demand) const {
  const PresentDevice& device = device_for(demand);
  const auto omission = [&](OmissionKind kind, std::string reason) {
    return Omission{demand.name, demand.destination, kind, std::move(reason)};
  };
  if (!device.capabilities.builds_spirv && has_image_of(ImageFormat::Spirv, demand.request)) {
    return omission(OmissionKind::NotNeeded, "it is SPIR-V, which the driver does not take");
  }
  if (!device.capabilities.builds_source && has_image_of(ImageFormat::Source, demand.request)) {
    return omission(OmissionKind::NotNeeded, "it is OpenCL C, which the driver does not take");
  }
  if (has_image_of(ImageFormat::Native, demand.request)) {
    return omission(OmissionKind::Unpredictable, "it takes a binary that was made for one device");
  }
  if (device.api() == Api::LevelZero && demand.request.inputs.size() == 1) {
    return omission(OmissionKind::Unpredictable, "it is a link of one module");
  }
  if (!device.why_not_cached().empty()) {
    return omission(OmissionKind::Unpredictable, device.why_not_cached());
  }
  return std::nullopt;
}

Candidate DriverCompiler::entry_for(const Demand& demand) const {
  return own_candidate(demand.request, device_for(demand).profile);
}

std::vector<std::string> DriverCompiler::setup_for(const Demand& demand) const {
  const PresentDevice& device = device_for(demand);
  return {std::string(name_of(device.api())), concat(device.index)};
}

CompilerOutput DriverCompiler::compile(const Demand& demand,
                                       std::optional<os::Duration> timeout) const {
  const PresentDevice& device = device_for(demand);
  CompilerOutput output = drivers_.build(demand.request, device, timeout);
  // A record's time has the start in it only if the program paid for it in that build.
  if (output.failure.empty() && !demand.recorded_time) {
    output.net_time -= std::min(output.net_time, start_time_of(device));
  }
  return output;
}

os::Duration DriverCompiler::start_time_of(const PresentDevice& device) const {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = start_times_.try_emplace(&device);
  if (is_new) {
    known->second = drivers_.time_start(device).value_or(os::Duration::max());
  }
  return known->second;
}

} // namespace syclcache
