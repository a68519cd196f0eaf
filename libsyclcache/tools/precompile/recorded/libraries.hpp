#pragma once

#include "precompile/dpcpp/device_libraries.hpp"
#include "precompile/recorded/predict.hpp"

#include <span>

// A record of a DPC++ link holds the libraries that suited one device. This header chooses those
// for another.
namespace syclcache {

/// Returns how many of a link's first inputs are device libraries of DPC++'s runtime.
std::size_t count_device_libraries(const BuildRequest& request);

/// RecordLibraries takes libraries from the DPC++ installations that the variables lead to, and
/// from other records.
class RecordLibraries {
public:
  /// The environment must outlive it.
  RecordLibraries(std::span<const RecordedBuild> records, const os::Environment& environment);

  /// Gives the translation of a record the libraries that the destination needs. Returns why it
  /// cannot, or "" if it has.
  std::string adapt(Translation& translation, const RecordedBuild& record,
                    const Destination& destination);

private:
  std::vector<DpcppRuntime> runtimes_for(const RecordedBuild& record);
  bool relink(Translation& translation, const DpcppRuntime& runtime,
              std::vector<std::string> missing, const Destination& destination);
  bool swap_bfloat16(Translation& translation, std::span<BuildRequest> inputs,
                     const RecordedBuild& record, bool native);

  const os::Environment& environment_;
  DeviceLibraries libraries_;
  /// These are looked for when a record first needs one.
  std::optional<std::vector<DpcppRuntime>> installed_;
  std::optional<Image> recorded_fallback_;
  std::optional<Image> recorded_native_;
};

} // namespace syclcache
