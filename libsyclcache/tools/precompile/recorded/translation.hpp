#pragma once

#include "precompile/recorded/records.hpp"

#include <string>
#include <vector>

// DPC++'s runtime adapts an image's options to the device and the API before a driver sees them.
// A record has only the result, so this undoes that for the old place and does it for the new one.
namespace syclcache {

struct Translation {
  BuildRequest request;
  /// What the record could not tell.
  std::vector<std::string> guesses;
};

/// Whether the kernels are named as DPC++ names them.
bool is_from_dpcpp(const BuildRequest& request);

/// What the DPC++ program that asked for the record's build will ask of the destination.
Translation translate_dpcpp_record(const Record& record, const Destination& destination);

} // namespace syclcache
