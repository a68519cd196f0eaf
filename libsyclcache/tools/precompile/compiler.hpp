#pragma once

#include "cache/candidate.hpp"
#include "precompile/prediction.hpp"
#include "worker/compiler_output.hpp"
#include "worker/worker.hpp"

#include <optional>
#include <string>
#include <vector>

// This is the interface that ocloc (Intel's offline compiler) and the installed drivers share.
namespace syclcache {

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
  virtual CompilerOutput compile(const PredictedBuild& build, const JobControl& control) const = 0;

  /// Ends the workers that have no job. Later jobs start new ones.
  virtual void stop_workers() const = 0;
};

} // namespace syclcache
