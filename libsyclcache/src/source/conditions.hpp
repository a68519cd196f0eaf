#pragma once

#include "source/macros.hpp"
#include "source/scanner.hpp"

#include <optional>
#include <unordered_map>
#include <vector>

// Tells which passages of a text a compiler is sure to skip.
namespace syclcache {

/// Evaluates conditional directives as far as a table of macros allows. A condition with more than
/// numbers, macros for numbers, `defined`, comparisons and logic may be true or false.
class Conditions {
public:
  /// The table must outlive this, and must not change.
  explicit Conditions(const MacroTable& macros) : macros_(macros) {}

  /// Returns for each passage whether a compiler that reads the text may act on it.
  std::vector<bool> live_passages(const ScannedText& text);

private:
  struct Range;
  class Parser;

  Range evaluate(const Passage& directive);

  const MacroTable& macros_;
  /// The least and greatest value of each macro that has been looked at. It is empty for a macro
  /// that is more than one operand.
  std::unordered_map<std::string_view, std::optional<std::pair<long long, long long>>> values_;
};

} // namespace syclcache
