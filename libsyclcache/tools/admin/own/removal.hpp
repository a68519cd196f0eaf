#pragma once

#include "admin/catalog.hpp"

namespace syclcache::admin {

/// Removes the entries that pass the test, litter and empty shards, and corrects the usage table.
/// A dry run writes nothing.
Pruning remove_from_store(const Tree& tree, const Catalog::EntryTest& is_doomed, bool dry_run);

} // namespace syclcache::admin
