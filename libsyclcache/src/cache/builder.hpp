#pragma once

#include "os/bytes.hpp"
#include "store/entry.hpp"

#include <optional>
#include <string>
#include <vector>

// The interface between the cache and a compiler. The cache decides whether to load an entry or to
// build, and a Builder does either.

namespace syclcache {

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

private:
  std::optional<Compilation> compilation_;
};

/// How a request to the cache ended.
enum class Outcome {
  Hit,
  Built,
  /// The compiler failed, and the builder has its error.
  BuildFailed,
  /// The mode is require-hit, and nothing was built.
  Denied,
};

/// The cache's report on one request. The program itself stays with the builder.
struct BuildResult {
  Outcome outcome;
  /// Whether the writable store now has the result of a build.
  bool stored = false;
  /// A message for the user that says why the build was denied, or why its result was not stored.
  std::string reason;
  /// Whether the program may not be what its request says, because an input changed during the
  /// build. The request must then not stand for it in a link or in memory either.
  bool is_outdated = false;

  bool succeeded() const { return outcome == Outcome::Hit || outcome == Outcome::Built; }
};

} // namespace syclcache
