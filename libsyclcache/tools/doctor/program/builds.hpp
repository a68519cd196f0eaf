#pragma once

#include "admin/explain/explain.hpp"
#include "doctor/findings.hpp"
#include "doctor/program/processes.hpp"

namespace syclcache::doctor {

/// Says what the processes of one program have asked of the cache, and what was declined.
void check_builds(std::span<const Process* const> processes, Findings& findings);

/// Says why the misses missed, and what came of them. Those that are alike make one finding.
void check_misses(std::span<const admin::Explanation> misses, Findings& findings);

} // namespace syclcache::doctor
