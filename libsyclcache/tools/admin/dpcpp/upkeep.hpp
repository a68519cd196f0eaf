#pragma once

#include "admin/catalog.hpp"
#include "os/directory.hpp"

// The work on a whole tree: see Catalog.
namespace syclcache::admin::dpcpp {

Verification verify_tree(const os::Directory& root, bool repair,
                         const Catalog::ProgressSink& progress);

Pruning prune_tree(const os::Directory& root, const Catalog::EntryTest& is_doomed, bool dry_run);

} // namespace syclcache::admin::dpcpp
