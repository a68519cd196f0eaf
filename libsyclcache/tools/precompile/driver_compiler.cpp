#include "precompile/driver_compiler.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {

std::vector<Destination> destinations_of(std::span<const PresentDevice> devices) {
  std::vector<Destination> destinations;
  for (auto device = devices.begin(); device != devices.end(); ++device) {
    const auto is_equal = [&](const PresentDevice& other) {
      return other.profile.identity == device->profile.identity &&
             other.capabilities.name == device->capabilities.name;
    };
    if (std::none_of(devices.begin(), device, is_equal)) {
      destinations.push_back(
          {device->api(), device->target(), device->capabilities, device->index,
           [driver = gpu_driver_of(device->profile.identity)] { return driver; }});
    }
  }
  return destinations;
}

DriverCompiler::DriverCompiler(std::unique_ptr<DriverProcess> drivers, std::span<const Api> apis)
    : drivers_(std::move(drivers)), device_list_(drivers_->find_devices(apis)) {
  if (device_list_.devices.empty()) {
    const std::string causes = join(device_list_.problems, "; ");
    throw InvalidValue(concat("--target native finds no device",
                              causes.empty() ? "" : concat(" (", causes, ')'),
                              ". Install a driver, or name a GPU, as in --target intel_gpu_pvc."));
  }
}

const PresentDevice& DriverCompiler::device_for(const PredictedBuild& build) const {
  const Destination& place = *build.destination;
  return *std::find_if(device_list_.devices.begin(), device_list_.devices.end(),
                       [&](const auto& device) {
                         return device.api() == place.api && device.index == place.device_index;
                       });
}

std::optional<Omission> DriverCompiler::omission_for(const PredictedBuild& build) const {
  const PresentDevice& device = device_for(build);
  const auto omission = [&](OmissionKind kind, std::string reason) {
    return Omission{build.name, build.destination, kind, std::move(reason)};
  };
  if (!device.capabilities.builds_spirv && has_image_of(ImageFormat::Spirv, build.request)) {
    return omission(OmissionKind::NotNeeded, "it is SPIR-V, which the driver does not take");
  }
  if (!device.capabilities.builds_source && has_image_of(ImageFormat::Source, build.request)) {
    return omission(OmissionKind::NotNeeded, "it is OpenCL C, which the driver does not take");
  }
  if (has_image_of(ImageFormat::Native, build.request)) {
    return omission(OmissionKind::Unpredictable, "it takes a binary that was made for one device");
  }
  if (link_is_a_build(device.api(), build.request.inputs.size())) {
    return omission(OmissionKind::Unpredictable, "it is a link of one module");
  }
  if (!device.why_not_cached().empty()) {
    return omission(OmissionKind::Unpredictable, device.why_not_cached());
  }
  return std::nullopt;
}

Candidate DriverCompiler::entry_for(const PredictedBuild& build) const {
  return own_candidate(build.request, device_for(build).profile);
}

std::vector<std::string> DriverCompiler::setup_for(const PredictedBuild& build) const {
  const PresentDevice& device = device_for(build);
  return {std::string(name_of(device.api())), concat(device.index)};
}

CompilerOutput DriverCompiler::compile(const PredictedBuild& build,
                                       const JobControl& control) const {
  // A record's time has the compiler's start in it only if the program paid for it in that build.
  return drivers_->build(build.request, device_for(build), control,
                         warms_up_ && !build.recorded_time);
}

} // namespace syclcache
