#pragma once

#include "os/clock.hpp"

#include <string>
#include <vector>

namespace syclcache {

/// CompilerOutput is the result of one compilation.
struct CompilerOutput {
  /// This message tells the user why it failed, and is empty on success.
  std::string failure;
  /// The build log is kept after a failure too.
  std::string log;
  std::string binary;
  std::vector<std::string> kernels;
  /// These are the driver's answers to a program's queries. See EntryDetails.
  std::string answers;
  /// This is true if the failure was that a driver's process ended, or had to be ended.
  bool has_crashed = false;
  /// This is false if no compiler could be started for the build.
  bool was_begun = true;
  /// This is the build's processor time, without what a program pays only once for all of its
  /// builds.
  os::Duration net_time{};
};

} // namespace syclcache
