#pragma once

#include "admin/explain/differences.hpp"

namespace syclcache::admin {

/// `earlier` is the miss that made the entry, if that is still known; it tells where the header
/// was then.
std::string describe_header(const Difference& difference, const Miss& miss, const Miss* earlier);

} // namespace syclcache::admin
