#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// These functions print text, messages and tables. All of the command's reports go through them.
namespace syclcache::cli {

/// Prints the text on standard output as it is. Text from entries or users must go through
/// printable() first.
void print(std::string_view text);

/// Returns whether a write has failed, as after `| head`, so that more output would be in vain.
bool output_has_failed();

/// Flushes standard output. Throws if any output was lost, unless that is because the reader of a
/// pipe has closed it.
void finish_output();

/// These print one line on standard error, after the program's name. They make the message
/// printable.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Returns the width of the terminal, or nothing if standard output is not one.
std::optional<std::size_t> terminal_width();

enum class Style { Plain, Heading, Bad };

/// Adds the escape codes for the style, if standard output is a terminal and NO_COLOR is not set.
std::string styled(std::string_view text, Style style);

/// Returns the text with "..." for as much of its middle as makes it wider than `width`. Names
/// tend to differ at one of their ends.
std::string cut_to(const std::string& text, std::size_t width);

enum class Alignment { Left, Right };

/// Column describes one column of a Table.
struct Column {
  /// If no column has a title, the table has no heading.
  std::string_view title;
  Alignment alignment = Alignment::Left;
  /// How narrow the column may be made to fit a terminal, or 0 if its text must stay whole.
  std::size_t least_width = 0;
};

/// Table prints aligned columns on standard output. It makes the cells printable.
class Table {
public:
  /// Row holds the cells of one line. Any thread can prepare one.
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
