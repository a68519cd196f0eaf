#pragma once

#include "intel/selection.hpp"
#include "os/bytes.hpp"
#include "store/entry.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

// The interface between the cache and a compiler. The cache decides whether to load an entry or to
// build, and a Builder does either.

namespace syclcache {

class CuttableRequest;
class Lease;

/// The output of a successful build, which the cache stores in an entry.
struct BuildProduct {
  Buffer binary;
  std::vector<std::string> kernels;
  std::string log;
  /// The driver's answers to queries that its binary cannot answer: see EntryDetails.
  std::string answers;
};

/// What the cache has measured and noticed during one run of a compiler.
struct Compilation {
  os::Duration time{};
  /// If not empty, says which input changed during the run, so that the result may not belong to
  /// the request.
  std::string why_outdated;
  /// The run's time without the waits for a core and for other threads' builds.
  os::Duration net_time{};
};

/// The compiler's side of one request. The compiler is a driver, Intel's offline compiler ocloc, or
/// a caller's own. The builder keeps the resulting program, or the error.
class Builder {
public:
  virtual ~Builder() = default;

  /// Makes the program from an entry that has passed its checksums. Returns false if the driver
  /// refuses the binary.
  virtual bool load(Entry entry) = 0;

  /// Compiles, and returns false if that fails. An exception reaches the caller of
  /// Cache::get_or_build(). A driver's build must get the salt in its options: see cache/salt.hpp.
  virtual bool build(std::string_view salt) = 0;

  /// Returns the place where the cache notes what it has seen of build(). If something is noted
  /// there already, build() only hands over the result of a compile that was done and counted for
  /// another request.
  virtual std::optional<Compilation>& compilation() { return compilation_; }

  /// Reads the binary of a successful build. It is called only if the result is going to be stored,
  /// since on some drivers it is costly. Throws, with the reason, if the result must not be stored
  /// after all.
  virtual BuildProduct read_back() = 0;

  /// Returns the build's log. It is called in place of read_back() if another process is to get the
  /// binary.
  virtual std::string log() const { return {}; }
  /// Corrects the time or the program in a new entry's details, where the builder knows better.
  virtual void amend(EntryDetails& /*details*/) const {}
  /// Gives the builder of a guess or a precompiled entry its lease, in which it must name a worker
  /// that has a low priority.
  virtual void work_under(Lease& /*lease*/) {}
  /// Asks the driver what the device can run. It is called only after a miss.
  virtual DeviceCapabilities capabilities() const { return {}; }

private:
  std::optional<Compilation> compilation_;
};

/// Says what the cache does with a request for which it has no entry.
struct OnMiss {
  enum Action {
    Build,
    /// Build, unless the request can be done in parts. Then the outcome is Deferred.
    BuildOrDefer,
    /// Do nothing, and count nothing. The outcome is Absent.
    Stop,
  };

  Action action = Build;
  /// With Build, this is set for a request that was deferred, and says why it is built whole after
  /// all. With BuildOrDefer, it is a reason that the caller has against deferring.
  std::string_view why_whole;
  /// With Build, this is set for a part, and is the request that it was cut from.
  const BuildRequest* whole = nullptr;
};

/// How a request to the cache ended.
enum class Outcome {
  Hit,
  Built,
  /// The compiler failed, and the builder has its error.
  BuildFailed,
  /// The mode is require-hit, and nothing was built.
  Denied,
  /// These two are explained in OnMiss.
  Deferred,
  Absent,
};

/// The cache's report on one request. The program itself stays with the builder.
struct BuildResult {
  Outcome outcome = Outcome::Built;
  /// Whether the writable store now has the result of a build.
  bool stored = false;
  /// A message for the user that says why the build was denied, or why its result was not stored.
  std::string reason;
  /// Whether the program may not be what its request says, because an input changed during the
  /// build. The request must then not stand for it in a link or in memory either.
  bool is_outdated = false;
  /// If the outcome is Deferred, this is the request, from which parts can be made.
  std::shared_ptr<const CuttableRequest> deferred;
  /// If the outcome is Absent, whether there is an entry that is damaged or that the driver
  /// refuses.
  bool needs_replacing = false;
  /// After a hit on a part, these are the names of the kernels that it holds.
  std::vector<std::string> kernels;
  /// The time that the build took, now or when its entry was made.
  os::Duration build_time{};

  bool succeeded() const { return outcome == Outcome::Hit || outcome == Outcome::Built; }
};

} // namespace syclcache
