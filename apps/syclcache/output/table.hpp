#pragma once

#include "output/console.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace syclcache::cli {

enum class Alignment { Left, Right };

struct Column {
  /// If no column has one, there is no heading.
  std::string_view title;
  Alignment alignment = Alignment::Left;
  /// How narrow it may be made to fit a terminal; 0 if its text must stay whole.
  std::size_t least_width = 0;
};

/// Aligned columns on standard output. It makes the cells printable.
class Table {
public:
  /// Any thread can prepare one.
  class Row {
  public:
    Row(std::vector<std::string> cells, Style style);

  private:
    friend class Table;
    std::vector<std::string> cells_;
    Style style_;
  };

  explicit Table(std::vector<Column> columns);

  void add(Row row);
  void add_row(std::vector<std::string> cells, Style style = Style::Plain) {
    add(Row(std::move(cells), style));
  }

  /// Prints the rows added since the last call. A long table is printed in parts, so that it need
  /// not be held in memory; a later part can widen a column, but never narrows one.
  void flush();

private:
  std::vector<std::size_t> fitted_widths() const;

  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  std::vector<Row> rows_;
};

} // namespace syclcache::cli
