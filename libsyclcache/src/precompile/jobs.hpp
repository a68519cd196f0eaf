#pragma once

#include "precompile/inputs.hpp"
#include "precompile/ocloc.hpp"

#include <span>
#include <string>
#include <vector>

namespace syclcache {

/// At most one run of ocloc, and the entries that it fills.
struct Job {
  const Input* input;
  const Target* target;
  /// Those for which ocloc's flags are the same. Each gets an entry.
  std::vector<Api> apis;
  std::vector<std::string> flags;
};

/// Largest input first, so that no long job is left to run alone at the end. The jobs point into
/// `inputs`. Throws InvalidValue if this ocloc cannot stand in for the driver on one of them.
std::vector<Job> plan_jobs(const Ocloc& ocloc, std::span<const Input> inputs,
                           std::span<const Target* const> targets);

} // namespace syclcache
