#pragma once

#include "intel/foreign_binary.hpp"
#include "intel/selection.hpp"
#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/clock.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

// These types describe what precompiling works from: the builds that programs are expected to ask
// for, and the devices on which they will do so.
namespace syclcache {

class Workspace;

/// A Destination is one kind of device, reached through one API.
struct Destination {
  Api api = Api::OpenCl;
  /// This is null for a device that is not a known Intel GPU.
  const Target* target = nullptr;
  /// The name in here is the target's, or that of a device that is present.
  DeviceCapabilities device;
  /// For a device that is present, this is its position among the devices of its API. Its driver
  /// then compiles in place of ocloc, Intel's offline compiler.
  std::optional<std::size_t> device_index;
  /// If it is set, this describes the driver, which may take a run of ocloc. Otherwise the driver
  /// counts as a current one.
  std::function<GpuDriver()> find_gpu_driver;
};

/// Returns the facts that decide what the destination's driver does with a GPU binary.
GpuDriver gpu_driver_of(const Destination& destination);

/// A PredictedBuild is a build that a program is expected to ask for on one destination.
struct PredictedBuild {
  /// The name tells the user which image or record the build comes from.
  std::string name;
  const Destination* destination = nullptr;
  /// This is the request that a hook will make of the program's call.
  BuildRequest request;
  /// These are the properties of the main image, if it has any.
  PropertySets properties;
  /// This says what had to be assumed about the program, and is empty if nothing was.
  std::string guess;
  /// This keeps the request's working folder alive, if one was made for it.
  std::shared_ptr<const Workspace> workspace;
  /// This is the program's name, if it is known.
  std::string program;
  /// This is how long the build took that program on such a device, if it is known.
  std::optional<os::Duration> recorded_time;
  /// This is true if the build comes from the record of an entry, and not from a file.
  bool is_recorded = false;
  /// For source, these are the names of its kernels, where a record tells them.
  std::vector<std::string> kernels;
};

/// OmissionKind tells whether leaving something out can cost the program a compilation.
enum class OmissionKind {
  /// The program will not compile it there: the device cannot use it, or has a native image.
  NotNeeded,
  /// The program may compile it, but what it will ask for cannot be known or made ahead of time.
  Unpredictable,
};

/// An Omission names device code for which nothing is built, and gives the reason.
struct Omission {
  std::string name;
  /// This is null if the omission holds for every destination.
  const Destination* destination = nullptr;
  OmissionKind kind = OmissionKind::NotNeeded;
  std::string reason;
  /// These are the mangled names of its kernels, or empty if they are unknown.
  std::vector<std::string> kernels;
};

/// A Prediction lists what is to be built and what is left out. It points to the destinations for
/// which it was made, so they must outlive it.
struct Prediction {
  std::vector<PredictedBuild> builds;
  std::vector<Omission> omissions;
};

/// Returns a destination for each target with each API, in their order. Where a target's devices
/// differ in a capability, or where it is not known, the destination claims to have it: an image
/// too many is better than one too few.
std::vector<Destination> destinations_for(std::span<const Target* const> targets,
                                          std::span<const Api> apis);

} // namespace syclcache
