#pragma once

#include "backend/level_zero/module.hpp"
#include "cache/cache.hpp"

namespace syclcache::level_zero {

struct JobResult {
  Attempt attempt;
  /// What the build's log is, where the attempt's own log would say something else: after a hit, or
  /// when require-hit has denied the build.
  std::optional<std::string> log;
};

/// Takes one zeModuleCreate that compiles through the cache. Whatever cannot be cached is built by
/// the driver as it stands, and counted. `why_uncacheable` is for a reason that the caller has.
JobResult run_job(const Site& site, Cache& cache, const ze_module_desc_t& descriptor,
                  std::string why_uncacheable = {});

} // namespace syclcache::level_zero
