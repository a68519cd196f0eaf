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

/// What the cache has seen of a compiler's run.
struct Compilation {
  os::Duration time{};
  /// If not empty, why the result may not belong to the request: an input changed meanwhile.
  std::string why_outdated;
  /// The same time without the waits for a core, and for other threads' builds.
  os::Duration net_time{};
};

/// The compiler's side of one request: a driver, ocloc, or a caller's own compiler. It keeps the
/// program that results, or the error.
class Builder {
public:
  virtual ~Builder() = default;

  /// Makes the program from an entry that has passed its checksums. False if the driver refuses
  /// the binary.
  virtual bool load(Entry entry) = 0;

  /// Compiles. False if that fails. An exception reaches the caller of Cache::get_or_build(). A
  /// driver's build must get the salt in its options: see cache/salt.hpp.
  virtual bool build(std::string_view salt) = 0;

  /// Where the cache notes what it has seen of build(). If something is noted already, build() only
  /// hands over the result of a compile that was done and counted for another request.
  virtual std::optional<Compilation>& compilation() { return compilation_; }

  /// After a build, and only if the result is going to be stored: on some drivers it is costly.
  /// Throws, with the reason, if the result must not be stored after all.
  virtual BuildProduct read_back() = 0;

  /// The log of the build, in place of read_back() where another process is to get the binary.
  virtual std::string log() const { return {}; }
  /// Corrects the time or the program in a new entry's details, where the builder knows better.
  virtual void amend(EntryDetails& /*details*/) const {}

private:
  std::optional<Compilation> compilation_;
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
  /// Whether the program may not be what its request says, because an input changed during the
  /// build. The request must then not stand for it in a link or in memory either.
  bool is_outdated = false;

  bool succeeded() const { return outcome == Outcome::Hit || outcome == Outcome::Built; }
};

} // namespace syclcache
