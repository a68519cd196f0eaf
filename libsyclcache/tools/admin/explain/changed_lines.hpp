#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syclcache::admin {

struct ChangedLine {
  /// Whether it is a line of the new text. Otherwise it is one of the old.
  bool is_added = false;
  /// Its number in that text, counted from 1.
  std::size_t number = 0;
  /// It has no line feed. Of a long line it is the part that differs, with "..." for the rest.
  std::string text;
};

struct ChangedLines {
  std::vector<ChangedLine> lines;
  /// False if further lines may differ.
  bool is_complete = true;
};

inline constexpr std::size_t max_changed_lines = 40;

/// Returns the first lines that differ. Its time is linear in the size of the texts, because it
/// compares only a thousand lines of each, from the first difference on.
ChangedLines find_changed_lines(std::string_view was, std::string_view now);

} // namespace syclcache::admin
