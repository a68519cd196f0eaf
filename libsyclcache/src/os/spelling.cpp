#include "os/spelling.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace syclcache {
namespace {

/// How many characters must be added, dropped or changed.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t changed = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({changed, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

} // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string> names) {
  const std::string lower = to_lower(word);
  // Two edits cover a swapped pair of letters; long names get one more.
  std::size_t best_distance = word.size() < 8 ? 3 : 4;
  const std::string* best = nullptr;
  for (const std::string& name : names) {
    const std::size_t distance = edit_distance(lower, to_lower(name));
    // Among equals, a name with the same letters wins: two of them were probably swapped.
    const bool wins_tie = best != nullptr && distance == best_distance &&
                          std::is_permutation(name.begin(), name.end(), lower.begin(), lower.end());
    if ((distance < best_distance || wins_tie) && distance < name.size()) {
      best_distance = distance;
      best = &name;
    }
  }
  return best != nullptr ? concat(" Did you mean '", *best, "'?") : "";
}

} // namespace syclcache
