#pragma once

#include "admin/catalog.hpp"

namespace syclcache::admin {

/// The problems come sorted by key, and those of no entry last. Only with `repair` does it write.
Verification verify_cache(Catalog& catalog, bool repair, const StageWatcher& watcher = {});

} // namespace syclcache::admin
