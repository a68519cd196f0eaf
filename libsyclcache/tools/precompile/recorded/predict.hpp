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

/// Predicts what the programs behind the records will ask of the destinations. Source gets a copy
/// of its recorded headers, unless it finds the same ones from `working_folder`, which ends in a
/// slash.
Prediction predict_recorded(RecordedBuilds records, std::span<const Destination> destinations,
                            const os::Environment& environment,
                            const std::string& working_folder = {});

} // namespace syclcache
