#pragma once

#include "cache/diagnosis_variable.hpp"
#include "key/key.hpp"
#include "os/file.hpp"
#include "store/counters.hpp"

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include <sys/types.h>

// How a process counts and reports what the cache has done. `syclcache run --summary` and
// `syclcache doctor` must learn what a command's own processes did, whatever the mode is and
// whoever else uses the store. So each process appends to a summary file that a variable names: its
// counters for the summary, and events for the doctor.

namespace syclcache {

/// Counts in memory, so that a hit writes nothing. It may be shared between threads.
class Tally {
public:
  void add(Counter counter, std::uint64_t amount = 1);
  /// Adds a time. A negative one counts as zero.
  void add(Counter counter, os::Duration time);

  /// Returns what was counted since the last call.
  Counters take();

private:
  std::array<std::atomic<std::uint64_t>, Counters::capacity> values_{};
};

/// Names the summary file for counters. It is internal, and so not a setting.
inline constexpr char summary_file_variable[] = "SYCLCACHE_SUMMARY_FILE";

/// A new private file in which a command collects its processes' reports. It is removed at
/// destruction.
class SummaryFile {
public:
  explicit SummaryFile(const std::string& folder);
  SummaryFile(const SummaryFile&) = delete;
  SummaryFile& operator=(const SummaryFile&) = delete;
  ~SummaryFile();

  const std::string& path() const { return file_.path(); }
  std::string content() const;
  /// Returns the sum of the counters that were reported.
  Counters total() const;

private:
  os::File file_;
};

/// Appends a record with one write, unless the file is gone. A failure is only logged.
void append_to_summary(const std::string& path, std::string_view record) noexcept;

/// Sets the path of this process's summary file, which is empty for none. Call it before other
/// threads report.
void report_counters_to(const std::string& path);

const std::string& summary_path();

void report_counters(const Counters& counters) noexcept;

/// The things that a process tells `syclcache doctor -- PROGRAM`. The numbers are written to the
/// file, which a hook of another release may append to, so they must not change.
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
  /// A miss or an uncacheable build has ended. The text is from encode_miss().
  Miss,
};

/// One report to the doctor, with the process that made it.
struct Event {
  EventKind kind = EventKind::Hit;
  /// The hook's API. It has no meaning for Hit, MissStarted and Miss.
  Api api = Api::OpenCl;
  std::string text;
  /// The id that the process has in its own namespace.
  pid_t process = 0;
  std::string executable;
  std::string program;
};

/// Returns whether `syclcache doctor` runs this program.
bool is_diagnosed() noexcept;

/// Appends an event to the doctor's file at once, so that nothing is lost if the process is killed.
/// Without a doctor it makes no system call. It keeps errno.
void report_event(EventKind kind, Api api = Api::OpenCl, std::string_view text = {}) noexcept;

/// Parses the content of the doctor's file, and leaves out what cannot be read.
std::vector<Event> decode_events(std::string_view content);

} // namespace syclcache
