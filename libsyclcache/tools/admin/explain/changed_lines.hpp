#pragma once

#include <string>
#include <string_view>
#include <vector>

// This header compares two versions of a source or a header, line by line.
namespace syclcache::admin {

/// ChangedLine is a line that only one of the two texts has.
struct ChangedLine {
  /// This is true for a line of the new text, and false for one of the old.
  bool is_added = false;
  /// The line's number in its text is counted from 1.
  std::size_t number = 0;
  /// The text has no line feed. A long line is cut down to the part that differs, with "..." for
  /// the rest.
  std::string text;
};

/// ChangedLines holds the first differences between two texts.
struct ChangedLines {
  std::vector<ChangedLine> lines;
  /// This is false if further lines may differ.
  bool is_complete = true;
};

inline constexpr std::size_t max_changed_lines = 40;

/// Returns the first lines that differ. Its time is linear in the size of the texts, because it
/// compares only a thousand lines of each, from the first difference on.
ChangedLines find_changed_lines(std::string_view was, std::string_view now);

} // namespace syclcache::admin
