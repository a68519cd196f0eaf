#pragma once

#include "intel/selection.hpp"
#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/clock.hpp"

#include <memory>
#include <string>
#include <vector>

// What precompiling works from: the builds that programs are going to ask for, and where.
namespace syclcache {

class Workspace;

/// One API on one kind of device.
struct Destination {
  Api api = Api::OpenCl;
  /// Null for a device that is not a known Intel GPU.
  const Target* target = nullptr;
  /// Its name is the target's, or that of a device that is present.
  DeviceCapabilities device;
  /// Set for a device that is present, whose driver then builds in ocloc's place. It is the
  /// device's position among those of its API.
  std::optional<std::size_t> device_index;
};

/// A build that a program is going to ask for.
struct Demand {
  /// For people: where it came from.
  std::string name;
  const Destination* destination = nullptr;
  /// What a hook will make of the program's call.
  BuildRequest request;
  /// Those of the main image, if it has any.
  PropertySets properties;
  /// If not empty, what had to be assumed about the program.
  std::string guess;
  /// Keeps the request's working folder, if that was made for it.
  std::shared_ptr<const Workspace> workspace;
  /// The name of the program, if it is known.
  std::string program;
  /// What the build has cost that program on such a device, if it is known.
  std::optional<os::Duration> recorded_time;
};

enum class OmissionKind {
  /// The program will not compile it there: the device cannot use it, or has a native image.
  NotNeeded,
  /// The program may compile it, but what it will ask for cannot be known or made ahead of time.
  Unpredictable,
};

/// Device code for which nothing is built.
struct Omission {
  std::string name;
  /// Null if it holds for every destination.
  const Destination* destination = nullptr;
  OmissionKind kind = OmissionKind::NotNeeded;
  std::string reason;
};

/// It points to the destinations for which it was made.
struct Forecast {
  std::vector<Demand> demands;
  std::vector<Omission> omissions;
};

} // namespace syclcache
