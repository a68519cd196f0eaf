#pragma once

#include "os/buffer.hpp"
#include "store/entry.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache {

/// What a successful build leaves for the cache.
struct BuildProduct {
  Buffer binary;
  std::vector<std::string> kernels;
  std::string log;
  /// See EntryDetails.
  std::string answers;
};

/// The compiler's side of one request: a driver, ocloc, or a caller's own compiler. It keeps the
/// program that results, or the error.
class Builder {
public:
  virtual ~Builder() = default;

  /// Makes the program from an entry that has passed its checksums. False if the driver refuses
  /// the binary.
  virtual bool load(Entry entry) = 0;

  /// Asked on a miss. If not empty, why build() may give code that must not be stored.
  virtual std::string why_not_stored() const { return {}; }

  /// Compiles. False if that fails. An exception reaches the caller of Cache::get_or_build().
  virtual bool build() = 0;

  /// Asked before build(). If that is only going to hand over the result of a compile that was done
  /// and counted for another request, how long that compile took.
  virtual std::optional<os::Duration> earlier_build_time() const { return std::nullopt; }

  /// After a build, and only if the result is going to be stored: on some drivers it is costly.
  /// Throws, with the reason, if the result must not be stored after all.
  virtual BuildProduct read_back() = 0;
};

enum class Outcome {
  Hit,
  Built,
  /// The builder has the error.
  BuildFailed,
  /// The mode is require-hit, and nothing was built.
  Denied,
};

struct BuildResult {
  Outcome outcome;
  /// Whether the writable store now has the result of a build.
  bool stored = false;
  /// For people: why the build was denied, or why its result was not stored.
  std::string reason;

  bool succeeded() const { return outcome == Outcome::Hit || outcome == Outcome::Built; }
};

} // namespace syclcache
