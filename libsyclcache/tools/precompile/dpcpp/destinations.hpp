#pragma once

#include "precompile/demand.hpp"

#include <span>
#include <vector>

namespace syclcache {

/// One for each API, in their order, with what the target's devices can do. Where they differ, or
/// where that is not known, it claims the more: an image too many is better than one too few.
std::vector<Destination> destinations_for(const Target& target, std::span<const Api> apis);

} // namespace syclcache
