#pragma once

#include "cache/cache.hpp"
#include "precompile/jobs.hpp"

// These functions spread large images over several compilers, by building them in the parts that
// programs look for. See cache/parts.hpp.
namespace syclcache {

/// Turns the builds that were recorded for parts into omissions, with this reason.
void omit_parts(Prediction& prediction, std::string_view reason);

/// Replaces some of the builds with builds of their parts, and returns whether it did. `jobs` must
/// have been planned from these builds, and are invalid afterwards if it returns true.
///
/// An image stays whole if its whole is cached, or was recorded, since a program has needed that
/// then. Any other is cut if the cache has parts with all of
/// its kernels, or if it would keep one of `parallel_jobs` compilers busy after the others are
/// done.
bool cut_large_images(std::vector<PredictedBuild>& builds, std::span<const CompileJob> jobs,
                      const Cache& cache, std::size_t parallel_jobs);

} // namespace syclcache
