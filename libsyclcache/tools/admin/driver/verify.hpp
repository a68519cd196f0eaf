#pragma once

#include "admin/catalog.hpp"
#include "os/directory.hpp"

namespace syclcache::admin::driver {

/// Checks the structure of every item, and then, under the lock, the recorded total. Only with
/// `repair` does it write.
Verification verify_items(const os::Directory& root, bool repair,
                          const Catalog::ProgressSink& progress);

} // namespace syclcache::admin::driver
