#pragma once

#include "config/load.hpp"
#include "doctor/findings.hpp"

// These are the checks of `doctor` that start no driver. Each adds what it finds to `findings`, and
// reports a fault there instead of throwing. None writes to a cache.
namespace syclcache::doctor {

/// Checks the config files and the mode.
void check_configuration(const Configuration& configuration, Findings& findings);

/// Checks the folders of the caches: the writable root with its bookkeeping files and its disk, and
/// the read-only roots. Returns the size of the writable root's largest entry, or 0.
std::uint64_t check_roots(const Settings& settings, Findings& findings);

/// Checks, by its record of misses, whether the writable root has been of use lately, and whether
/// its size limit is large enough.
void check_record(const Settings& settings, std::uint64_t largest_entry, Findings& findings);

/// Checks the settings and the files of DPC++'s cache and of the GPU driver's.
void check_other_caches(const os::Environment& environment, Findings& findings);

} // namespace syclcache::doctor
