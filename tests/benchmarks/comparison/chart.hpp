#pragma once

#include "report.hpp"

namespace syclcache::benchmark {

/// An SVG picture with a group of bars for each table that is meant for it.
std::string draw_chart(const std::vector<Table>& tables);

} // namespace syclcache::benchmark
