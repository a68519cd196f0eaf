#include "output/table.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <numeric>

namespace syclcache::cli {
namespace {

constexpr std::string_view gap = "  ";
constexpr std::string_view ellipsis = "...";

bool starts_character(char byte) {
  return (byte & 0xc0) != 0x80;
}

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

/// Cuts out the middle: names tend to differ at one of their ends.
std::string cut_to(const std::string& text, std::size_t width) {
  if (width_of(text) <= width) {
    return text;
  }
  const std::size_t kept = width - std::min(width, ellipsis.size());
  std::size_t head = kept - kept / 2;
  std::size_t tail = text.size() - kept / 2;
  while (head > 0 && !starts_character(text[head])) {
    --head;
  }
  while (!starts_character(text[tail])) {
    ++tail;
  }
  return concat(text.substr(0, head), ellipsis, text.substr(tail));
}

} // namespace

Table::Row::Row(std::vector<std::string> cells, Style style)
    : cells_(std::move(cells)), style_(style) {
  for (std::string& cell : cells_) {
    cell = printable(cell);
  }
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) {
    titles.emplace_back(column.title);
  }
  if (!join(titles, "").empty()) {
    add_row(std::move(titles), Style::Heading);
  }
}

void Table::add(Row row) {
  row.cells_.resize(columns_.size());
  for (std::size_t index = 0; index < widths_.size(); ++index) {
    widths_[index] = std::max(widths_[index], width_of(row.cells_[index]));
  }
  rows_.push_back(std::move(row));
}

std::vector<std::size_t> Table::fitted_widths() const {
  std::vector<std::size_t> widths = widths_;
  const std::size_t available = terminal_width().value_or(SIZE_MAX);
  std::size_t total =
      std::accumulate(widths.begin(), widths.end(), gap.size() * (widths.size() - 1));
  for (; total > available; --total) {
    const auto spare = [&](std::size_t index) {
      const std::size_t least = columns_[index].least_width;
      return least != 0 && widths[index] > least ? widths[index] - least : 0;
    };
    std::size_t roomiest = 0;
    for (std::size_t index = 1; index < widths.size(); ++index) {
      roomiest = spare(index) > spare(roomiest) ? index : roomiest;
    }
    if (spare(roomiest) == 0) {
      break;
    }
    --widths[roomiest];
  }
  return widths;
}

void Table::flush() {
  const std::vector<std::size_t> widths = fitted_widths();
  std::string line;
  std::string text;
  for (Row& row : rows_) {
    line.clear();
    for (std::size_t index = 0; index < widths.size(); ++index) {
      std::string& cell = row.cells_[index];
      if (widths[index] < widths_[index]) {
        cell = cut_to(cell, widths[index]);
      }
      const std::size_t padding = widths[index] - std::min(widths[index], width_of(cell));
      if (columns_[index].alignment == Alignment::Right) {
        line.append(padding, ' ').append(cell).append(gap);
      } else {
        line.append(cell).append(index + 1 < widths.size() ? padding : 0, ' ').append(gap);
      }
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(styled(line, row.style_)) += '\n';
  }
  print(text);
  rows_.clear();
}

} // namespace syclcache::cli
