#pragma once

#include "admin/catalog.hpp"

namespace syclcache::admin {

/// Checks every byte of every entry. Only with `repair` does it write: it removes damaged entries
/// and litter, and corrects the usage table.
Verification verify_store(const Tree& tree, bool repair, const Catalog::ProgressSink& progress);

} // namespace syclcache::admin
