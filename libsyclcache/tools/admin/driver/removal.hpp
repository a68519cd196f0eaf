#pragma once

#include "admin/catalog.hpp"
#include "admin/driver/total.hpp"

namespace syclcache::admin::driver {

/// Removes the items that pass the test, abandoned temporary files and empty folders, and writes
/// the size of what is left to `total`, if there is one. A dry run writes nothing.
Pruning sweep(const os::Directory& root, const std::optional<LockedTotal>& total,
              const Catalog::EntryTest& is_doomed, bool dry_run);

/// Takes the lock and sweeps. If it cannot be had, nothing is removed.
Pruning remove_items(const os::Directory& root, const Catalog::EntryTest& is_doomed, bool dry_run);

} // namespace syclcache::admin::driver
