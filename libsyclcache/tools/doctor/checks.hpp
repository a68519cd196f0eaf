#pragma once

#include "config/load.hpp"
#include "doctor/findings.hpp"

// Each adds what it finds, and throws for none of it. None writes to a cache.
namespace syclcache::doctor {

void check_configuration(const Configuration& configuration, Findings& findings);

/// The writable root with its bookkeeping and its disk, and the read-only ones. Returns the size
/// of the writable root's largest entry, or 0.
std::uint64_t check_roots(const Settings& settings, Findings& findings);

/// Whether the writable root has been of use lately, by its record of misses, and whether its size
/// limit holds anything.
void check_record(const Settings& settings, std::uint64_t largest_entry, Findings& findings);

/// DPC++'s and the GPU driver's.
void check_other_caches(const os::Environment& environment, Findings& findings);

} // namespace syclcache::doctor
