#pragma once

#include "cache/diagnosis_variable.hpp"
#include "key/key.hpp"

#include <string>
#include <vector>

#include <sys/types.h>

// What a process tells `syclcache doctor -- PROGRAM`. It appends each event to a summary file at
// once, so that nothing is lost if it is killed. With no doctor, a report makes no system call.
namespace syclcache {

/// The numbers are in the file, which a hook of another release may write to.
enum class EventKind {
  /// A loader has started the hook. The text is its path, if the hook knows it.
  HookReached,
  /// The settings have the hook pass everything on.
  HookOff,
  /// A further OpenCL loader had to go on without the layer. The text is its path.
  LoaderRefused,
  /// The text describes a device that the program builds for, and its driver.
  Device,
  /// The program has handed the driver a binary of its own.
  Binary,
  Hit,
  /// A Miss follows, unless the process ends during the build. The text has the roots of the
  /// process, the writable one first, with a NUL between them.
  MissStarted,
  /// The text is what encode_miss() makes of a miss or an uncacheable build.
  Miss,
};

struct Event {
  EventKind kind = EventKind::Hit;
  /// It means nothing for the last three kinds.
  Api api = Api::OpenCl;
  std::string text;
  /// The id is the one that the process has in its own namespace.
  pid_t process = 0;
  std::string executable;
  std::string program;
};

bool is_diagnosed() noexcept;

/// Does nothing unless is_diagnosed(). It keeps errno.
void report_event(EventKind kind, Api api = Api::OpenCl, std::string_view text = {}) noexcept;

/// Reads the content of the file. What cannot be read is left out.
std::vector<Event> decode_events(std::string_view content);

} // namespace syclcache
