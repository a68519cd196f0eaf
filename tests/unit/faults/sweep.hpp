#pragma once

#include "support/interception.hpp"
#include "support/sanitizers.hpp"
#include "unit/faults/cache_folder.hpp"

// This header runs some work again and again, and makes another of its system calls fail each time.
// Calls are told apart by what they work on and not by their position, which changes from run to
// run where threads share the work.
namespace syclcache::test {

/// Identifies one system call of a run, which is one step of the work.
struct CallSite {
  std::string_view call;
  /// This is what target_of() returns for the call.
  std::string target;
  /// This counts the earlier calls with the same name and target.
  int occurrence = 0;
  /// This is set for a call in the middle of dozens that are alike, as on a walk over all shards.
  bool is_routine = false;

  std::string words() const { return concat(call, " number ", occurrence, " of ", target); }
};

/// Returns the call's path within the folder, without its random parts. All shards that the tests'
/// keys do not use get the same name.
std::string target_of(const Call& call, const Scratch& folder);

/// Returns the calls that `work` makes in the folder. `tamper` may cut some of them short.
std::vector<CallSite> steps_of(const Scratch& folder, const std::function<void()>& work,
                               const Interception::Observer& tamper = {});

/// Finds one step among the calls of a run.
class StepMatcher {
public:
  StepMatcher(const CallSite& step, const Scratch& folder) : step_(step), folder_(folder) {}

  /// Returns true for the step itself, and for no call before or after it.
  bool matches(const Call& call) {
    return !has_matched() && call.name == step_.call && target_of(call, folder_) == step_.target &&
           seen_++ == step_.occurrence;
  }
  bool has_matched() const { return seen_ > step_.occurrence; }

private:
  const CallSite& step_;
  const Scratch& folder_;
  int seen_ = 0;
};

/// Sanitizers make each trial several times slower, so quick runs under them take a seeded sample.
inline unsigned trials_per_sample() {
  return is_sanitized() ? 16 : 1;
}

/// Describes which step fails, how, and for how long.
struct Fault {
  enum class Persistence {
    /// Only the step fails.
    Transient,
    /// Every later call fails too. An interrupted call is repeated, so EINTR hits only half of
    /// them.
    Permanent,
    /// The step is a write that is cut short, and every later write fails.
    FillingDisk,
  };

  CallSite step;
  /// This is an error number, Interception::cut_short, or 0 for no fault.
  int error = 0;
  Persistence persistence = Persistence::Transient;

  /// Returns whether the work must go exactly as it does without the fault.
  bool is_harmless() const { return error <= 0 || error == EINTR; }
  /// Returns whether this is how NFS says that another machine has removed a file, which is not
  /// worth a report.
  bool may_pass_for_absence() const { return error == ESTALE; }
  bool is_transient() const { return persistence == Persistence::Transient; }
};

/// Holds some work on a cache, and a check of what must hold after it whatever has gone wrong.
struct Trial {
  std::function<void(const CacheCopy&)> work;
  /// The first call checks a run without a fault.
  std::function<void(const CacheCopy&, const Fault&)> check;
  /// If this is set, a quick run tries only one of the errors at each step.
  bool is_slow = false;
};

/// Runs the trial on a new copy of the folder for each of its calls and each fault, and requires
/// that no descriptor is left open. A quick run takes only a few of the routine steps, and makes
/// only one error permanent at each step.
void sweep(const CacheFolder& original, const Trial& trial);

} // namespace syclcache::test
