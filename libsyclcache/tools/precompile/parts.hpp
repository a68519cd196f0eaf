#pragma once

#include "cache/cache.hpp"
#include "intel/cuttable.hpp"
#include "precompile/jobs.hpp"
#include "precompile/kernel_choice.hpp"

// These functions spread large images over several compilers, by building them in the parts that
// programs look for. See cache/parts.hpp.
namespace syclcache {

/// Returns whether programs build large images in parts there.
bool takes_parts(const Destination& destination);

/// Returns the build's request if its program would build it in parts, and otherwise null.
std::shared_ptr<const CuttableRequest> cuttable_form_of(const PredictedBuild& build);

/// Returns the build of a range's part, with these of its kernels.
PredictedBuild build_of_part(PredictedBuild whole, const CuttableRequest& request,
                             KernelRange range, std::span<const std::size_t> kernels);

/// Turns the builds that were recorded for parts into omissions, with this reason.
void omit_parts(Prediction& prediction, std::string_view reason);

/// Replaces some of the builds with builds of their parts, and returns whether it did. `jobs` must
/// have been planned from these builds, and are invalid afterwards if it returns true.
///
/// An image stays whole if its whole is cached. Otherwise one that has kernels outside the choice
/// gives way to parts that hold just the chosen ones. Of the others, one that was recorded stays
/// whole, since a program has needed that. The rest are cut if the cache has parts with all of
/// their kernels, or if they would keep one of `parallel_jobs` compilers busy after the others are
/// done.
bool cut_large_images(std::vector<PredictedBuild>& builds, std::span<const CompileJob> jobs,
                      const Cache& cache, std::size_t parallel_jobs, KernelChoice& choice);

} // namespace syclcache
