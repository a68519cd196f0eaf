#pragma once

#include "admin/catalog.hpp"

namespace syclcache::cli {

/// Draws a Progress for each stage that turns out to take long. Empty unless standard error is a
/// terminal. A stage's bar is wiped when its sink is destroyed.
admin::StageWatcher terminal_stage_watcher();

} // namespace syclcache::cli
