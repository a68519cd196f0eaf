#pragma once

#include "precompile/compiler.hpp"
#include "precompile/expense.hpp"
#include "precompile/prediction.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// These functions group predicted builds into jobs, so that nothing is compiled twice, and divide
// the work between machines.
namespace syclcache {

/// A PlannedEntry is a cache entry that precompiling is going to make, unless it exists.
struct PlannedEntry {
  /// If the entry serves several builds, this is one that rests on no guess, where there is one.
  const PredictedBuild* build;
  /// These are the names of all the builds that the entry serves.
  std::vector<std::string> names;
  Candidate candidate;
};

/// A CompileJob is one compilation, and the entries that its binary fills.
struct CompileJob {
  const Compiler* compiler;
  /// There is at least one entry. Their requests are equal in everything that a key holds.
  std::vector<PlannedEntry> entries;
  /// Reports name the job by this one of its kernels, which is mangled. It is empty if none is
  /// known.
  std::string kernel;
  std::size_t kernel_count = 0;

  const PredictedBuild& build() const { return *entries.front().build; }
};

/// Compilers holds the compiler for named targets and the one for devices that are present. Either
/// may be null if no destination needs it.
struct Compilers {
  const Compiler* for_targets = nullptr;
  const Compiler* for_devices = nullptr;
};

/// Adds a build for each SPIR-V module that a program compiles before it links them on OpenCL.
/// Every driver but Intel's for GPUs works in those calls, so they need entries too.
void add_compiles_for_links(std::vector<PredictedBuild>& builds);

/// Groups the prediction's builds into jobs, which point into it. The largest job comes first, so
/// that no long one is left to run alone at the end. A build that its compiler cannot do is added
/// to the omissions. If that compiler is ocloc (Intel's offline compiler) and the image is a whole
/// file among `named_files`, it throws InvalidValue instead. Such a file also gets a PlannedEntry
/// of its own when another has the same key, so that each has a result.
std::vector<CompileJob> plan_jobs(Prediction& prediction, const Compilers& compilers,
                                  std::span<const std::string> named_files);

/// A WorkShare is the part of the work that one of several processes does, as --shard gives it. The
/// processes do not talk to each other.
struct WorkShare {
  /// The number runs from 1 to `count`.
  std::uint64_t number = 1;
  std::uint64_t count = 1;
};

/// Parses text such as "2/8". Throws InvalidValue.
WorkShare parse_share(std::string_view text);

/// Removes the builds that belong to other shares. The split is balanced by size, and depends only
/// on the requests' content and the targets: not on names, order, the cache or the compiler.
void keep_share(std::vector<PredictedBuild>& builds, const WorkShare& share);

} // namespace syclcache
