#pragma once

#include "key/request.hpp"

// Undoes what programs add to their source only in order to make it unique.
namespace syclcache {

/// PyOpenCL keeps drivers from caching by ending each source with an unused constant that has a
/// random name. If the request is such a build, this gives the constant a fixed name.
void fix_random_names(BuildRequest& request);

} // namespace syclcache
