#pragma once

namespace syclcache {

/// Does the jobs that arrive on standard input, until that ends. See worker/protocol.hpp.
void serve_as_worker();

} // namespace syclcache
