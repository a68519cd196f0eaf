#pragma once

#include "backend/level_zero/module.hpp"
#include "hook/level_zero/worker/dispatch.hpp"

#include <functional>

// A driver's build log cannot be written to, so the hook answers for logs that must say something
// else. Most hits need none of this, because both logs are empty.

namespace syclcache::level_zero::hook {

/// Returns the text of a log. It may build, and is called under no lock.
using LogSource = std::function<std::string()>;

/// Makes the log answer from `source` until the host destroys it, and returns the host's handle. If
/// there is no log, the handle is one of ours that begins with `start`.
ze_module_build_log_handle_t hand_over_log(const HandleStart& start, BuildLog log,
                                           LogSource source);

ze_result_t get_log_string(decltype(&zeModuleBuildLogGetString) next,
                           ze_module_build_log_handle_t log, std::size_t* size, char* text);

ze_result_t destroy_log(decltype(&zeModuleBuildLogDestroy) next, ze_module_build_log_handle_t log);

} // namespace syclcache::level_zero::hook
