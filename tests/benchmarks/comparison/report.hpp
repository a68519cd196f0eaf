#pragma once

#include "series.hpp"

#include <string_view>

namespace syclcache::benchmark {

struct Table {
  std::string title;
  std::string unit;
  /// The last is the one that the others are divided by: syclcache, wherever it has peers.
  std::vector<Series> rows;
  bool in_chart = false;

  const Series& last() const { return rows.back(); }
  /// Throws if there is none of that name.
  const Series& row(std::string_view name) const;
};

enum class Bound { AtLeast, AtMost, Below };

/// Prints each result as it comes, and keeps it for the end.
class Report {
public:
  void add(const Table& table);

  /// `unit` follows the numbers directly, as "x" or " ms" do. A missed target is no error.
  void target(const std::string& what, double value, Bound bound, double limit,
              std::string_view unit);

  /// For what is neither a table nor a target.
  static void remark(const std::string& text);

  void print_summary() const;
  const std::vector<Table>& tables() const { return tables_; }

private:
  std::vector<Table> tables_;
  std::vector<std::string> missed_;
  int met_ = 0;
};

/// With three significant digits, or all those before the point.
std::string rounded(double value);

} // namespace syclcache::benchmark
