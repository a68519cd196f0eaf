#pragma once

#include "precompile/demand.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace syclcache {

/// One of several processes that share the work without talking to each other.
struct WorkShare {
  /// From 1 to `count`.
  std::uint64_t number = 1;
  std::uint64_t count = 1;
};

/// "2/8". Throws InvalidValue.
WorkShare parse_share(std::string_view text);

/// Removes the other shares' demands. The split is balanced by size, and depends only on the
/// requests' content and the targets: not on names, order, the cache or the compiler.
void keep_share(std::vector<Demand>& demands, const WorkShare& share);

} // namespace syclcache
