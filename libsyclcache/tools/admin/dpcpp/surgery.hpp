#pragma once

#include "admin/dpcpp/plan.hpp"

namespace syclcache::admin::dpcpp {

/// Does what the plan says under DPC++'s own locks. It stops, and returns false, where a program
/// holds one of them or has changed an item since the folder was listed.
bool carry_out(const Folder& folder, const Plan& plan);

/// Whether the folder's items are still as listed, and no program is at work on one. If not, what
/// looked like damage may have been a write or an eviction in progress.
bool is_as_listed(const Folder& folder);

} // namespace syclcache::admin::dpcpp
