#pragma once

namespace syclcache {

/// Does the jobs that arrive on standard input, until that ends. See worker/protocol.hpp.
void serve_as_worker();

/// Returns whether this process has had a job for ocloc.
bool is_ocloc_loaded();

} // namespace syclcache
