#pragma once

#include "support/interception.hpp"
#include "support/sanitizers.hpp"
#include "unit/faults/scene.hpp"

// A run's calls are told apart by what they work on and not by their position, which changes from
// run to run where threads share the work.
namespace syclcache::test {

struct Step {
  std::string_view call;
  /// See target_of().
  std::string target;
  /// How many calls with this name and target come before it.
  int occurrence = 0;
  /// It is in the middle of dozens that are alike, as on a walk over all shards.
  bool is_routine = false;

  std::string words() const { return concat(call, " number ", occurrence, " of ", target); }
};

/// The path within the folder, without what is random in it. The shards that a scene's keys do not
/// use all have one name.
std::string target_of(const Call& call, const Scratch& folder);

/// The calls that `work` makes in the folder. `tamper` may cut some of them short.
std::vector<Step> steps_of(const Scratch& folder, const std::function<void()>& work,
                           const Interception::Observer& tamper = {});

/// Finds one step among the calls of a run.
class Tripwire {
public:
  Tripwire(const Step& step, const Scratch& folder) : step_(step), folder_(folder) {}

  /// True for the step itself, and for no call before or after it.
  bool is_tripped_by(const Call& call) {
    return !was_tripped() && call.name == step_.call && target_of(call, folder_) == step_.target &&
           seen_++ == step_.occurrence;
  }
  bool was_tripped() const { return seen_ > step_.occurrence; }

private:
  const Step& step_;
  const Scratch& folder_;
  int seen_ = 0;
};

/// Sanitizers make each trial several times slower, so quick runs under them take a seeded sample.
inline unsigned trials_per_sample() {
  return is_sanitized() ? 16 : 1;
}

} // namespace syclcache::test
