#pragma once

#include "key/request.hpp"
#include "source/computed_names.hpp"
#include "source/include_options.hpp"
#include "source/macros.hpp"
#include "source/scanner.hpp"

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

// Looks at all the texts of one build together: the source, its headers and its -D options.
namespace syclcache {

/// The texts of a build, and what their macros make of them. It reads no file. Its user finds the
/// headers that each text names and adds them, until compute_names() comes up with no more.
class TranslationUnit {
public:
  struct Text {
    Text(std::string_view name, std::string_view content)
        : title(name), readings(scan_readings(content)) {}

    /// What messages call it.
    std::string title;
    std::deque<ScannedText> readings;
    /// The headers that it may name, whatever its conditions say. The list only grows.
    std::vector<std::string> names;
  };

  /// Maps each name to the texts that were found under it.
  using Found = std::multimap<std::string, const Text*, std::less<>>;

  /// Adds a text for each -D. The options must outlive the unit.
  explicit TranslationUnit(const IncludeOptions& options);

  /// Scans the content, unless an equal one has been added. A root is a text that the compiler
  /// reads although no other text names it.
  const Text& add(const Image& content, std::string_view title, bool is_root);

  const std::vector<const Text*>& roots() const { return roots_; }

  /// Adds to each text the names that macros can produce. Returns false if none is new.
  bool compute_names();

  /// Throws Untrackable if the compiler may come upon something that a key cannot hold.
  /// `forced_names` are the headers that it reads before the source.
  void check(const Found& found, std::span<const std::string> forced_names) const;

  /// Returns whether the path of a file can get into the code.
  bool uses_paths() const;

private:
  class Check;

  /// What is known of a directive that computes names.
  struct Computed {
    ComputedNames result;
    std::string why_unknown;
  };

  template <class Visit>
  void for_each_reading(Visit visit) const;
  bool any_reading(bool ScannedText::* flag) const;
  /// Returns the macros whose expansion may probe for a header.
  std::unordered_map<std::string_view, std::string_view>
  probing_macros(const MacroTable& macros) const;
  bool compute(const Passage& directive, Text& text);

  const IncludeOptions& options_;
  std::deque<Text> texts_;
  std::map<Digest, Text*> by_content_;
  std::vector<const Text*> roots_;
  /// The macros of the first `texts_in_table_` texts. Most builds never need it.
  MacroTable macros_;
  std::size_t texts_in_table_ = 0;
  /// The macros that have a probe in their own definition.
  std::vector<std::string_view> probes_;
  bool computes_names_ = false;
  bool has_unusual_macro_ = false;
  int rounds_ = 0;
  std::map<const Passage*, Computed> computed_;
  std::size_t steps_left_;
};

} // namespace syclcache
