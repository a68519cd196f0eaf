#pragma once

#include "precompile/compiler.hpp"

#include <span>
#include <string>
#include <vector>

namespace syclcache {

/// An entry that is to be in the cache.
struct Order {
  /// Of several that it meets, one that is no guess.
  const Demand* demand;
  /// Those of all that it meets.
  std::vector<std::string> names;
  Candidate entry;
};

/// At most one compilation, and the entries that it fills.
struct Job {
  const Compiler* compiler;
  /// At least one, and all with the same request as far as a key can tell.
  std::vector<Order> orders;

  const Demand& demand() const { return *orders.front().demand; }
};

/// Either may be null if no destination needs it.
struct Compilers {
  const Compiler* for_targets = nullptr;
  const Compiler* for_devices = nullptr;
};

/// Equal for requests that a key does not tell apart, wherever their files lie.
Digest digest_of(const BuildRequest& request);

/// What compiling it takes, in no unit: for sharing work out, and for telling how much is left.
std::uint64_t effort_of(const BuildRequest& request);

/// Largest first, so that no long job is left to run alone at the end. The jobs point into the
/// forecast's demands. One that its compiler cannot meet is added to the omissions; but if ocloc
/// cannot, and its image is a whole file among `named_files`, that is an InvalidValue. Such a file
/// also has an order of its own where another has the same entry, so that each gets a result.
std::vector<Job> plan_jobs(Forecast& forecast, const Compilers& compilers,
                           std::span<const std::string> named_files);

} // namespace syclcache
