#pragma once

#include "unit/faults/steps.hpp"

namespace syclcache::test {

struct Fault {
  enum class Course {
    /// Only the step is hit.
    Passing,
    /// So is every later call. Since an interrupted call is made again, EINTR hits half of them.
    Lasting,
    /// The step is a write that is cut short, and every later write fails.
    FillingDisk,
  };

  Step step;
  /// An error number, or Interception::cut_short. 0 if nothing went wrong.
  int error = 0;
  Course course = Course::Passing;

  /// Whether all must go exactly as without it.
  bool is_harmless() const { return error <= 0 || error == EINTR; }
  /// It is how NFS says that another host has removed something, which is not worth a report.
  bool may_pass_for_absence() const { return error == ESTALE; }
  bool is_passing() const { return course == Course::Passing; }
};

/// Some work on a cache, and what must hold after it whatever has gone wrong.
struct Trial {
  std::function<void(const Copy&)> work;
  /// Its first call is about a run without a fault.
  std::function<void(const Copy&, const Fault&)> check;
  /// Then a quick run tries only one of the errors at each step.
  bool is_slow = false;
};

/// Runs the trial on a new copy of the scene for each of its calls and each fault, and requires
/// that no descriptor is left open. Of the routine steps, a quick run takes only a few,
/// and at each step it lets only one of the errors last.
void sweep(const Scene& scene, const Trial& trial);

} // namespace syclcache::test
