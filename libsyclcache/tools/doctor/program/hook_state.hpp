#pragma once

#include "config/settings.hpp"
#include "doctor/program/processes.hpp"

namespace syclcache::doctor {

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

/// How one process has used one API.
struct ApiUse {
  HookState state = HookState::Unused;
  /// It is empty if there is none, or if it is not known.
  std::string loader;
  /// These are all that were loaded. An OpenCL loader loads every driver that is installed.
  std::vector<std::string> drivers;
  /// These two are for the last two states: a clause that says why, and sentences.
  std::string reason;
  std::string remedy;
};

ApiUse judge_api_use(const Process& process, Api api, const Settings& settings);

inline constexpr std::string_view use_one_loader =
    "Have all parts of the program use one loader, for instance by replacing a private copy with a "
    "link to the system's libOpenCL.so.1.";

} // namespace syclcache::doctor
