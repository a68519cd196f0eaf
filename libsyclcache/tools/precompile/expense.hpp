#pragma once

#include "precompile/prediction.hpp"

#include <cstdint>

// This header estimates what compiling will take. syclcache(1) states the model.
namespace syclcache {

/// An Expense is the time and the disk space of some jobs, as estimated or as measured.
struct Expense {
  std::size_t jobs = 0;
  /// This is the processor time of all the compilers together.
  os::Duration processor_time{};
  /// This is the time on the clock.
  os::Duration time{};
  /// This is the size of the new entries, in whole blocks.
  std::uint64_t size = 0;
};

/// Estimates the cost of compiling the request, in bytes of SPIR-V. It serves to balance the work,
/// and must depend on nothing but the request.
std::uint64_t cost_of(const BuildRequest& request);

/// Estimates the processor time of the build.
os::Duration time_to_compile(const PredictedBuild& build);

/// Estimates the disk space of the build's entry.
std::uint64_t size_of_entry(const PredictedBuild& build);

} // namespace syclcache
