#include "admin/explain/changed_lines.hpp"

#include "os/text.hpp"

#include <algorithm>

#include <dtl/dtl.hpp>

namespace syclcache::admin {
namespace {

constexpr std::size_t max_compared_lines = 1000;
constexpr std::size_t max_line_size = 160;
/// This many bytes of a long line are shown before the place where it differs.
constexpr std::size_t lead_size = 40;

std::string_view first_line(std::string_view text) {
  return text.substr(0, std::min(text.find('\n'), text.size()) + 1);
}

std::string_view last_line(std::string_view text) {
  return text.substr(text.substr(0, text.size() - 1).rfind('\n') + 1);
}

/// Takes the lines that are to be compared off the front of the text.
std::vector<std::string_view> take_lines(std::string_view& text) {
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < max_compared_lines) {
    text.remove_prefix(lines.emplace_back(first_line(text)).size());
  }
  return lines;
}

/// Moves a position back to the start of a character of UTF-8.
std::size_t start_of_character(std::string_view text, std::size_t position) {
  for (int step = 0;
       step < 3 && position > 0 && position < text.size() && (text[position] & 0xc0) == 0x80;
       ++step) {
    --position;
  }
  return position;
}

/// `counterpart` is the line that has the same place in the other text, or is empty.
std::string excerpt_of(std::string_view line, std::string_view counterpart) {
  line.remove_suffix(line.ends_with('\n') ? 1 : 0);
  if (line.size() <= max_line_size) {
    return std::string(line);
  }
  const auto common =
      static_cast<std::size_t>(std::ranges::mismatch(line, counterpart).in1 - line.begin());
  const std::size_t start = start_of_character(line, common - std::min(common, lead_size));
  const std::size_t end = start_of_character(line, start + max_line_size);
  return concat(start > 0 ? "..." : "", line.substr(start, end - start),
                end < line.size() ? "..." : "");
}

/// Hunk holds the indexes of adjacent lines of the old text, and of the lines of the new text that
/// replace them.
struct Hunk {
  std::vector<std::size_t> removed;
  std::vector<std::size_t> added;
};

/// Returns the hunks in order. The last is what follows the last common line, and may be empty.
std::vector<Hunk> find_hunks(const std::vector<std::string_view>& was,
                             const std::vector<std::string_view>& now) {
  dtl::Diff<std::string_view> diff(was, now);
  diff.compose();
  std::vector<Hunk> hunks(1);
  std::size_t old_index = 0;
  std::size_t new_index = 0;
  for (const auto& [line, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_DELETE) {
      hunks.back().removed.push_back(old_index++);
    } else if (edit.type == dtl::SES_ADD) {
      hunks.back().added.push_back(new_index++);
    } else {
      ++old_index;
      ++new_index;
      hunks.emplace_back();
    }
  }
  return hunks;
}

} // namespace

ChangedLines find_changed_lines(std::string_view was, std::string_view now) {
  std::size_t first_number = 1;
  for (; !was.empty() && first_line(was) == first_line(now); ++first_number) {
    now.remove_prefix(first_line(was).size());
    was.remove_prefix(first_line(was).size());
  }
  while (!was.empty() && last_line(was) == last_line(now)) {
    now.remove_suffix(last_line(was).size());
    was.remove_suffix(last_line(was).size());
  }
  const std::vector<std::string_view> old_lines = take_lines(was);
  const std::vector<std::string_view> new_lines = take_lines(now);
  ChangedLines changes{.is_complete = was.empty() && now.empty()};
  std::vector<Hunk> hunks = find_hunks(old_lines, new_lines);
  if (!changes.is_complete && hunks.size() > 1) {
    // These lines may have their equals among those that were not compared.
    hunks.pop_back();
  }

  for (const auto& [removed, added] : hunks) {
    const std::size_t room = max_changed_lines - changes.lines.size();
    // Where not all fit, both texts get their share.
    const std::size_t old_count = std::min(removed.size(), room - std::min(added.size(), room / 2));
    const std::size_t new_count = std::min(added.size(), room - old_count);
    for (std::size_t index = 0; index < old_count; ++index) {
      changes.lines.push_back({false, first_number + removed[index],
                               excerpt_of(old_lines[removed[index]],
                                          index < added.size() ? new_lines[added[index]] : "")});
    }
    for (std::size_t index = 0; index < new_count; ++index) {
      changes.lines.push_back(
          {true, first_number + added[index],
           excerpt_of(new_lines[added[index]],
                      index < removed.size() ? old_lines[removed[index]] : "")});
    }
    changes.is_complete &= old_count + new_count == removed.size() + added.size();
  }
  return changes;
}

} // namespace syclcache::admin
