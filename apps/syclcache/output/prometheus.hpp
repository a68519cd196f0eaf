#pragma once

#include "admin/statistics.hpp"
#include "config/settings.hpp"

namespace syclcache::cli {

/// In Prometheus's text format. Every sample has the label `dir`, so that the files of several
/// caches can lie side by side.
void print_metrics(const admin::Statistics& statistics, const Settings& settings);

} // namespace syclcache::cli
