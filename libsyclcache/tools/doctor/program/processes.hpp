#pragma once

#include "cache/reporting.hpp"
#include "config/settings.hpp"
#include "doctor/program/process_watch.hpp"
#include "store/history.hpp"

// This header joins what a program's processes have reported through the hooks with what was seen
// of them from outside, and judges whether each hook was reached.
namespace syclcache::doctor {

/// ApiEvents sums up what a process has reported of one API.
struct ApiEvents {
  bool is_reached = false;
  bool is_off = false;
  /// The loaders are given by their paths, with links resolved, in the order in which they reached
  /// the hook. The path of a loader that is built into the program is empty.
  std::vector<std::string> loaders;
  std::set<std::string> refused_loaders;
  std::set<std::string> devices;
  std::uint64_t binaries = 0;
};

/// Process holds what is known of one process, from its own reports and from outside.
struct Process {
  pid_t id = 0;
  std::string executable;
  std::string program;
  /// The snapshot is absent if the process has reported, but was never seen in /proc.
  std::optional<ProcessSnapshot> snapshot;
  bool has_reported = false;
  ApiTable<ApiEvents> apis;
  std::uint64_t hits = 0;
  /// These are the misses that were begun, whether or not they have ended.
  std::uint64_t misses = 0;
  std::uint64_t uncacheable = 0;
  /// These are the misses and uncacheable builds that were reported in full, the oldest first.
  std::vector<Miss> records;
  /// These are the roots of the caches in which the process has missed, the writable one first.
  std::vector<std::string> roots;

  std::uint64_t requests() const { return hits + misses + uncacheable; }
};

/// Joins the events and the snapshots by process. It leaves out syclcache's own helpers, and forked
/// children that have only inherited a hook and done nothing with it.
std::vector<Process> gather_processes(std::span<const Event> events,
                                      std::vector<ProcessSnapshot> snapshots);

/// HookState says whether a process's calls to one API passed through our hook.
enum class HookState {
  /// The process has started no driver of this API.
  Unused,
  Reached,
  /// The settings have turned the hook off.
  Off,
  /// The process has started a driver, and its calls do not pass through the hook.
  NotReached,
  /// The hook is in the process, but its reports have not arrived.
  Unreported,
};

/// ApiUse says how one process has used one API.
struct ApiUse {
  HookState state = HookState::Unused;
  /// The loader's path is empty if there is no loader, or if it is not known.
  std::string loader;
  /// These are all drivers that were loaded. An OpenCL loader loads every driver that is installed.
  std::vector<std::string> drivers;
  /// In the states NotReached and Unreported, `reason` is a clause that says why, and `remedy` has
  /// whole sentences.
  std::string reason;
  std::string remedy;
};

ApiUse judge_api_use(const Process& process, Api api, const Settings& settings);

} // namespace syclcache::doctor
