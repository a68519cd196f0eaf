#include "report.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace syclcache::benchmark {
namespace {

std::string middle_half(const Series& series) {
  return concat(rounded(series.quantile(0.25)), " to ", rounded(series.quantile(0.75)));
}

} // namespace

const Series& Table::row(std::string_view name) const {
  const auto found =
      std::find_if(rows.begin(), rows.end(), [&](const Series& row) { return row.name == name; });
  if (found == rows.end()) {
    throw std::logic_error(concat("'", title, "' has no row '", name, "'"));
  }
  return *found;
}

void Report::add(const Table& table) {
  constexpr const char* columns = "  %-30s %4s %12s  %-20s %8s  %s\n";
  std::printf("\n%s\n", table.title.c_str());
  std::printf(columns, "", "runs", "median", "middle half", "ratio", "middle half");
  for (const Series& row : table.rows) {
    const Series ratio = ratios(row, table.last());
    std::printf(columns, row.name.c_str(), concat(row.samples.size()).c_str(),
                concat(rounded(row.median()), ' ', table.unit).c_str(), middle_half(row).c_str(),
                concat(rounded(ratio.median()), 'x').c_str(),
                &row == &table.last() ? "" : middle_half(ratio).c_str());
  }
  tables_.push_back(table);
}

void Report::target(const std::string& what, double value, Bound bound, double limit,
                    std::string_view unit) {
  const bool met = bound == Bound::AtLeast  ? value >= limit
                   : bound == Bound::AtMost ? value <= limit
                                            : value < limit;
  const char* relation = bound == Bound::AtLeast  ? "at least "
                         : bound == Bound::AtMost ? "at most "
                                                  : "under ";
  const std::string line =
      concat(what, ": ", rounded(value), unit, " (target: ", relation, rounded(limit), unit, ')');
  std::printf("  %s %s\n", met ? "met   " : "MISSED", line.c_str());
  if (met) {
    ++met_;
  } else {
    missed_.push_back(concat(tables_.empty() ? "" : tables_.back().title + "\n    ", line));
  }
}

void Report::remark(const std::string& text) {
  std::printf("  %s\n", text.c_str());
}

void Report::print_summary() const {
  std::printf("\nTargets: %d met, %zu missed\n", met_, missed_.size());
  for (const std::string& line : missed_) {
    std::printf("  %s\n", line.c_str());
  }
}

std::string rounded(double value) {
  const double size = std::abs(value);
  // Near 1, where ratios are told apart by hundredths, there is a digit more.
  const int decimals = size >= 100 || size == std::floor(size) ? 0
                       : size >= 10                            ? 1
                       : size >= 1.1                           ? 2
                                                               : 3;
  char text[32];
  std::snprintf(text, sizeof text, "%.*f", decimals, value);
  return text;
}

} // namespace syclcache::benchmark
