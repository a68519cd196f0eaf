#pragma once

#include "cli/verb.hpp"

namespace syclcache::cli {

/// Waits for the entries that other processes are storing for programs: see cache/write_back.hpp.
/// It says so if that takes long, and warns if it gives up.
void wait_for_pending_entries(const Settings& settings, PendingEntries how);

} // namespace syclcache::cli
