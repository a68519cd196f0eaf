#pragma once

#include "os/environment.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/prediction.hpp"

#include <memory>
#include <optional>
#include <span>

// This header predicts the builds of a DPC++ program from its device images, without running it.
namespace syclcache {

/// Predicts what DPC++'s runtime will ask each destination to build. `images` are all that one
/// process would have loaded, and `environment` is the one that it would run in. For each
/// destination, every image ends up in a build or in an omission. One that cannot be read is
/// omitted as Unpredictable.
Prediction predict_dpcpp(std::span<const FoundImage> images,
                         std::span<const Destination> destinations,
                         const os::Environment& environment);

/// Makes the same prediction for one destination, an image at a time. It reads only the images that
/// it is asked about, which matters for a library that has thousands.
class DpcppForecast {
public:
  /// The destination and the environment must outlive the forecast.
  DpcppForecast(std::vector<FoundImage> images, const Destination& destination,
                const os::Environment& environment);
  DpcppForecast(const DpcppForecast&) = delete;
  DpcppForecast& operator=(const DpcppForecast&) = delete;
  ~DpcppForecast();

  const std::vector<FoundImage>& images() const { return images_; }

  /// Finds the image that has this Image::description(), or the GPU binary of which the driver
  /// compiles such SPIR-V.
  std::optional<std::size_t> position_of(std::string_view description);
  /// Finds the first of a key's images that has kernels. Device libraries may come before it.
  std::optional<std::size_t> main_position_in(const Fields& key);
  /// Finds the images that have a kernel of this name: SPIR-V, and binaries that the driver gets.
  std::vector<std::size_t> positions_with(std::string_view kernel) const;

  /// Returns the builds that the program would ask for to use the image's kernels, if any.
  std::vector<PredictedBuild> builds_for(std::size_t position);

private:
  struct State;

  std::vector<FoundImage> images_;
  std::unique_ptr<State> state_;
};

} // namespace syclcache
