#pragma once

#include "admin/explain/changed_lines.hpp"
#include "store/entry.hpp"
#include "store/history.hpp"

#include <string>
#include <vector>

// These functions find how the key of a miss differs from that of an entry, and put it into words.
// They touch no file.
namespace syclcache::admin {

/// Difference is one field in which the two keys differ.
struct Difference {
  /// This is the field's name in the key.
  std::string field;
  /// `was` is the entry's value and `now` is the miss's. Each is absent if that key lacks the
  /// field.
  std::optional<std::string> was;
  std::optional<std::string> now;
  /// This is the description for the user. It is empty if the difference only follows from another,
  /// as a new compiler does from a new driver.
  std::string words;
  /// These are the changed lines of a source or a header. They are absent if either text cannot be
  /// had.
  std::optional<ChangedLines> changes;
};

/// Returns whether a field's value stands for a source or a header.
bool is_text(const std::optional<std::string>& value);

/// Returns whether the difference is in a source or a header that both keys have.
bool is_change_of_text(const Difference& difference);

/// Returns a field's name without the prefix "input.N.", which the fields of a link's inputs have.
std::string_view own_name(std::string_view field);

/// Returns the differences, with `words` still empty. A precompiled entry is compared with the key
/// under which the miss looked for a precompiled entry.
std::vector<Difference> find_differences(const Miss& miss, const EntrySummary& entry);

/// Scores the differences. The score is smaller for an entry that is a better guess at what the
/// user had expected to hit.
unsigned distance_of(const Miss& miss, std::span<const Difference> differences);

/// Fills in the `words` of the differences. `earlier` is the miss that made the entry, or null if
/// that is no longer known.
void describe_differences(std::span<Difference> differences, const Miss& miss,
                          const EntrySummary& entry, const Miss* earlier);

} // namespace syclcache::admin
