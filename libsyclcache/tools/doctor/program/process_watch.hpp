#pragma once

#include "doctor/program/libraries.hpp"
#include "os/clock.hpp"

#include <map>
#include <vector>

#include <sys/types.h>

namespace syclcache::doctor {

/// What was seen from outside of a process that has loaded OpenCL or Level Zero.
struct Sighting {
  /// The id is the one that the process has in its own namespace.
  pid_t process = 0;
  std::string executable;
  std::string program;
  /// These are the variables that it was started with. Later changes cannot be seen.
  os::Environment variables;
  /// All that it had at any look.
  Libraries libraries;
};

/// Looks at this process's descendants through /proc. That needs nothing from them, so it also
/// works where no hook gets in. It may overlook a process that is gone again within some
/// milliseconds, but such a process has not waited for a compiler.
class ProcessWatch {
public:
  explicit ProcessWatch(const os::Environment& variables) : names_(variables) {}

  /// Looks at each descendant once, and returns how long to pause before the next look.
  os::Duration look();

  std::vector<Sighting> sightings() const;

  /// Empty unless /proc could not be read.
  const std::string& failure() const { return failure_; }

private:
  /// Returns nothing if the process, or one of its ancestors, has just ended.
  std::optional<bool> is_descendant(pid_t process);
  void look_at(pid_t process);

  LibraryNames names_;
  /// It says of each process that was there at the last look whether it is a descendant.
  std::map<pid_t, bool> known_;
  /// A process that executes another program has a sighting for each.
  std::map<std::pair<pid_t, std::string>, Sighting> sightings_;
  std::string failure_;
};

} // namespace syclcache::doctor
