#include "output/console.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include <sys/ioctl.h>
#include <unistd.h>

namespace syclcache::cli {
namespace {

/// The errno of the first write that failed.
int output_error = 0;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void flush_output() {
  if (output_error == 0 && std::fflush(stdout) != 0) {
    output_error = errno;
  }
}

constexpr std::string_view gap = "  ";
constexpr std::string_view ellipsis = "...";

bool starts_character(char byte) {
  return (byte & 0xc0) != 0x80;
}

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

} // namespace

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

void print(std::string_view text) {
  if (output_error == 0 && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    output_error = errno;
  }
}

bool output_has_failed() {
  return output_error != 0;
}

void finish_output() {
  flush_output();
  if (output_error != 0 && output_error != EPIPE) {
    errno = output_error;
    os::throw_errno("write to", "standard output");
  }
}

void print_note(std::string_view message) {
  // Keeps the order where both streams go to one file.
  flush_output();
  std::fputs(concat("syclcache: ", printable(message), '\n').c_str(), stderr);
}

void print_warning(std::string_view message) {
  print_note(concat("warning: ", message));
}

void print_error(std::string_view message) {
  print_note(concat("error: ", message));
}

std::optional<std::size_t> terminal_width() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  const std::size_t chosen = parse_unsigned(variable("COLUMNS")).value_or(0);
  return chosen != 0 ? chosen : size.ws_col != 0 ? size.ws_col : 80;
}

std::string styled(std::string_view text, Style style) {
  static const bool allowed =
      ::isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (!allowed || style == Style::Plain) {
    return std::string(text);
  }
  return concat(style == Style::Heading ? "\033[1m" : "\033[31m", text, "\033[0m");
}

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
