#pragma once

#include "backend/level_zero/module.hpp"

// A driver's log cannot be written to, so the hook answers for those that must say something else.
// Most hits need none of this, because both logs are empty.
namespace syclcache::level_zero::hook {

/// Makes the log say `text` until the host destroys it, and returns the host's handle. If there is
/// no log, the handle is one that the driver never sees.
ze_module_build_log_handle_t hand_over_log(BuildLog log, std::string text);

/// As in Worker.
bool get_log_string(ze_module_build_log_handle_t log, std::size_t* size, char* text);
bool destroy_log(ze_module_build_log_handle_t log);

} // namespace syclcache::level_zero::hook
