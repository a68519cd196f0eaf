#include "chart.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cmath>

namespace syclcache::benchmark {
namespace {

constexpr int chart_width = 720;
constexpr int margin = 16;
constexpr int bars_start = 140;
constexpr int longest_bar = 440;
constexpr int line_height = 20;
constexpr int bar_height = 14;

std::string escaped_for_xml(std::string_view text) {
  std::string escaped;
  for (const char next : printable(text)) {
    escaped += next == '<' ? "&lt;" : next == '&' ? "&amp;" : std::string(1, next);
  }
  return escaped;
}

std::string label(int x, int y, std::string_view style, const std::string& text) {
  return concat("<text x='", x, "' y='", y, "' ", style, '>', escaped_for_xml(text), "</text>\n");
}

std::string bar(int baseline, double share, bool ours) {
  return concat("<rect x='", bars_start, "' y='", baseline - bar_height + 3, "' width='",
                std::max(1L, std::lround(share * longest_bar)), "' height='", bar_height,
                "' fill='", ours ? "#0b6fc2" : "#a8b0b8", "'/>\n");
}

/// Moves `y` past what it draws. Each group has a linear scale of its own.
std::string group_of_bars(const Table& table, int& y) {
  std::string svg = label(margin, y += line_height, "font-weight='bold'", table.title);
  double longest = 0;
  for (const Series& row : table.rows) {
    longest = std::max(longest, row.median());
  }
  for (const Series& row : table.rows) {
    const double share = row.median() / longest;
    y += line_height;
    svg += label(bars_start - 8, y, "text-anchor='end'", row.name);
    svg += bar(y, share, &row == &table.last());
    svg += label(bars_start + static_cast<int>(share * longest_bar) + 8, y, "",
                 concat(rounded(row.median()), ' ', table.unit));
  }
  y += line_height / 2;
  return svg;
}

} // namespace

std::string draw_chart(const std::vector<Table>& tables) {
  std::string groups;
  int y = margin / 2;
  for (const Table& table : tables) {
    groups += table.in_chart ? group_of_bars(table, y) : "";
  }
  groups += label(margin, y += line_height, "fill='#57606a'",
                  "Medians from one run of scripts/benchmark. Shorter is better.");
  return concat("<svg xmlns='http://www.w3.org/2000/svg' width='", chart_width, "' height='",
                y + margin, "' font-family='sans-serif' font-size='13' fill='#1f2328'>\n",
                "<rect width='100%' height='100%' fill='#ffffff'/>\n", groups, "</svg>\n");
}

} // namespace syclcache::benchmark
