#pragma once

#include "admin/findings.hpp"

namespace syclcache::admin {

/// Checks every byte of every entry. Only with `repair` does it write: it removes damaged entries
/// and litter, and corrects the usage table. Throws UnusableRoot.
Verification verify_cache(const std::string& root, bool repair);

} // namespace syclcache::admin
