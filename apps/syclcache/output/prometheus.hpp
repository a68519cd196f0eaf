#pragma once

#include "admin/statistics.hpp"

#include <cstdint>
#include <span>

namespace syclcache::cli {

/// In Prometheus's text format. Every sample has the label `dir`, so that the files of several
/// caches can lie side by side.
void print_metrics(const admin::Statistics& statistics, std::uint64_t max_size,
                   std::span<const admin::Statistics> read_only);

} // namespace syclcache::cli
