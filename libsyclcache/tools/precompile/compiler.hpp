#pragma once

#include "cache/candidate.hpp"
#include "precompile/demand.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache {

struct CompilerOutput {
  /// For people; empty on success.
  std::string failure;
  /// Also after a failure.
  std::string log;
  std::string binary;
  std::vector<std::string> kernels;
  /// See EntryDetails.
  std::string answers;
  /// Whether the failure was that a driver's process ended, or had to be ended.
  bool has_crashed = false;
  /// The processor time of the build, without what a program pays only once for all of its builds.
  os::Duration net_time{};
};

/// What meets demands: ocloc, or the drivers that are present. It works in child processes, and may
/// be shared between threads.
class Compiler {
public:
  virtual ~Compiler() = default;

  /// Nothing if it can meet the demand. The other functions take only such demands.
  virtual std::optional<Omission> objection_to(const Demand& demand) const = 0;

  /// The entry that meets the demand.
  virtual Candidate entry_for(const Demand& demand) const = 0;

  /// All that decides the code beside the request. Demands that agree in both share a compilation.
  virtual std::vector<std::string> setup_for(const Demand& demand) const = 0;

  virtual CompilerOutput compile(const Demand& demand,
                                 std::optional<os::Duration> timeout) const = 0;
};

} // namespace syclcache
