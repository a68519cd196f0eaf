#pragma once

#include "key/key.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

// This header watches a program's processes from outside, to see which loaders, drivers and hooks
// they load. A loader is the library that programs link to, and that opens an API's drivers.
namespace syclcache::doctor {

/// ApiLibraries holds the paths of the libraries that a process has loaded for one API.
struct ApiLibraries {
  std::set<std::string> loaders;
  std::set<std::string> drivers;
  /// This is true if the process has loaded the part of the hook that holds the cache: the OpenCL
  /// layer, or the library that Level Zero's preload library opens.
  bool has_hook = false;
};

/// Libraries holds everything of interest that a process has loaded.
struct Libraries {
  ApiTable<ApiLibraries> apis;
  bool has_preload = false;
  bool has_musl = false;

  bool has_any_api() const;
};

/// LibraryNames recognises loaders, drivers and hooks by the names of their files.
class LibraryNames {
public:
  /// Learns the OpenCL drivers that are registered with the loader, besides the well-known ones.
  explicit LibraryNames(const os::Environment& variables);

  /// Adds what it recognises in the text of /proc/PID/maps.
  void add_mapped(std::string_view maps, Libraries& libraries) const;

private:
  void add_file(std::string_view path, Libraries& libraries) const;

  /// Each element is the name of a file up to its first dot.
  std::set<std::string, std::less<>> opencl_drivers_;
};

/// ProcessSnapshot holds what /proc has shown of a process that has loaded OpenCL or Level Zero.
struct ProcessSnapshot {
  /// The id is the one that the process has in its own namespace.
  pid_t process = 0;
  std::string executable;
  std::string program;
  /// These are the variables that it was started with. Later changes cannot be seen.
  os::Environment variables;
  /// These are all the libraries that the process had at any look.
  Libraries libraries;
};

/// ProcessWatch looks at this process's descendants through /proc. That needs nothing from them, so
/// it also works where no hook gets in. It may overlook a process that is gone again within some
/// milliseconds, but such a process has not waited for a compiler.
class ProcessWatch {
public:
  explicit ProcessWatch(const os::Environment& variables) : names_(variables) {}

  /// Looks at each descendant once, and returns how long to pause before the next look.
  os::Duration look();

  std::vector<ProcessSnapshot> snapshots() const;

  /// Returns why /proc could not be read, or an empty text if it could.
  const std::string& failure() const { return failure_; }

private:
  /// Returns nothing if the process, or one of its ancestors, has just ended.
  std::optional<bool> is_descendant(pid_t process);
  void look_at(pid_t process);

  LibraryNames names_;
  /// This says of each process that was there at the last look whether it is a descendant.
  std::map<pid_t, bool> known_;
  /// A process that executes another program has a snapshot for each.
  std::map<std::pair<pid_t, std::string>, ProcessSnapshot> snapshots_;
  std::string failure_;
};

} // namespace syclcache::doctor
