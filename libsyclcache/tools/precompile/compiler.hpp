#pragma once

#include "cache/candidate.hpp"
#include "precompile/prediction.hpp"

#include <optional>
#include <string>
#include <vector>

// This is the interface that ocloc (Intel's offline compiler) and the installed drivers share.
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
  /// This is the build's processor time, without what a program pays only once for all of its
  /// builds.
  os::Duration net_time{};
};

/// A Compiler turns predicted builds into binaries. It works in child processes, and may be shared
/// between threads.
class Compiler {
public:
  virtual ~Compiler() = default;

  /// Returns why it cannot compile the build, or nothing if it can. The other functions take only
  /// builds that it can compile.
  virtual std::optional<Omission> omission_for(const PredictedBuild& build) const = 0;

  /// Returns the cache entry under which the program will look for the build.
  virtual Candidate entry_for(const PredictedBuild& build) const = 0;

  /// Returns everything besides the request that decides the code. Builds that agree in both share
  /// one compilation.
  virtual std::vector<std::string> setup_for(const PredictedBuild& build) const = 0;

  /// Compiles the build. A compiler's error, crash or timeout is reported in the output.
  virtual CompilerOutput compile(const PredictedBuild& build,
                                 std::optional<os::Duration> timeout) const = 0;
};

} // namespace syclcache
