#pragma once

#include "cache/cache.hpp"
#include "precompile/dpcpp/predict.hpp"
#include "store/profile.hpp"

#include <span>
#include <string>
#include <vector>

// These functions predict builds from a program's profile, perhaps for another driver, another GPU
// or a later version of the program.
namespace syclcache {

/// Holds what the steps of a profile are predicted with. All of it must outlive the builds.
struct StepContext {
  const Cache& cache;
  const Destination& destination;
  const os::Environment& environment;
  std::string program;
  /// This is the program's working folder with a slash at the end, or empty if it is unknown.
  std::string working_folder;
};

/// Returns the step's record, from its entry if the step has none, or an empty string. Throws
/// std::runtime_error.
std::string record_of(const ProfileStep& step, const Cache& cache);

/// Predicts what the program will ask for in place of the step. If it no longer has the step's
/// image, that is whatever holds kernels of the same names among its `images`, which may be null.
Prediction predict_step(const ProfileStep& step, const StepContext& context, DpcppForecast* images);

/// Returns the device images in those of the files that can be read. DPC++'s runtime is looked
/// for among the files, and then through the environment.
std::vector<FoundImage> images_in(std::span<const std::string> paths,
                                  const os::Environment& environment = {});

/// Says whose profiles to predict from.
struct ProfileChoice {
  /// These are names or paths of programs.
  std::vector<std::string> programs;
  /// If it is set, this adds the programs that have run since then. They are predicted only for the
  /// devices on which they ran, if any of those is a destination.
  std::optional<os::Time> used_since;

  bool empty() const { return programs.empty() && !used_since; }
};

/// Predicts from the profiles in the cache's stores. Throws InvalidValue if a program has none.
Prediction predict_profiles(const ProfileChoice& choice, const Cache& cache,
                            std::span<const Destination> destinations,
                            const os::Environment& environment);

} // namespace syclcache
