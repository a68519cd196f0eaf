#pragma once

#include "key/request.hpp"
#include "precompile/workspace.hpp"

#include <string>

namespace syclcache {

/// Lays out a record's headers in a new folder of the workspace, so that a compiler finds them as
/// the driver did. The request's working folder and options are pointed there; its key stays the
/// same. Throws Untrackable if a compiler would find anything else.
void stage_headers(BuildRequest& request, const Workspace& workspace,
                   const std::string& folder_name);

} // namespace syclcache
