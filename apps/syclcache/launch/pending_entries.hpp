#pragma once

#include "cli/verb.hpp"

// A program may hand an entry to a background process, which stores it after the program has ended.
namespace syclcache::cli {

/// Waits until those processes have stored their entries. It says so if that takes long, and warns
/// if it gives up.
void wait_for_pending_entries(const Settings& settings, PendingEntries how);

} // namespace syclcache::cli
