#pragma once

#include "os/environment.hpp"
#include "precompile/prediction.hpp"
#include "precompile/recorded/records.hpp"

#include <span>
#include <string>
#include <vector>

// These functions predict builds from those that a cache has recorded, perhaps on another device or
// through another API.
namespace syclcache {

/// A Translation is a recorded request, adapted to another destination.
struct Translation {
  BuildRequest request;
  /// These say what had to be assumed because the record does not tell it.
  std::vector<std::string> guesses;
};

/// Returns whether the request's kernels are named as DPC++ names them.
bool is_from_dpcpp(const BuildRequest& request);

/// Returns what the DPC++ program behind the record will ask of the destination. DPC++'s runtime
/// adapts an image's options to the device and the API before a driver sees them. A record has only
/// the result, so this undoes the adaptation for the recorded device and does it for the new one.
Translation translate_dpcpp_record(const RecordedBuild& record, const Destination& destination);

/// Predicts what the programs whose builds are recorded in the cache at `root` will ask of the
/// destinations. It writes nothing to that cache. Throws UnusableRoot.
Prediction predict_recorded(const std::string& root, std::span<const Destination> destinations,
                            const os::Environment& environment);

} // namespace syclcache
