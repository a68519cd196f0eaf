#pragma once

#include "admin/explain/changed_lines.hpp"
#include "store/entry.hpp"
#include "store/history.hpp"

#include <string>
#include <vector>

// How the key of a miss differs from that of an entry. Nothing here touches a file.
namespace syclcache::admin {

struct Difference {
  /// As the key names it.
  std::string field;
  /// In the entry, and in the miss. Nothing where the field is absent.
  std::optional<std::string> was;
  std::optional<std::string> now;
  /// For people. Empty if it only follows from another difference, as a new compiler does from a
  /// new driver.
  std::string words;
  /// For a source or a header that has changed. It is nothing if either text cannot be had.
  std::optional<ChangedLines> changes;
};

/// Whether the value of a field is that of a source or a header.
bool is_text(const std::optional<std::string>& value);

/// Whether the difference is a source or a header that both keys have.
bool is_change_of_text(const Difference& difference);

/// The name of a field without the "input.N." in front of it, which the inputs of a link have.
std::string_view own_name(std::string_view field);

/// Without words. A precompiled entry is compared with the key that the miss has looked for in its
/// place.
std::vector<Difference> find_differences(const Miss& miss, const EntrySummary& entry);

/// Smaller for an entry that is a better guess at what the user had expected to hit.
unsigned distance_of(const Miss& miss, std::span<const Difference> differences);

/// Gives the differences from an entry their words. `earlier` is the miss that made the entry, or
/// null.
void describe_differences(std::span<Difference> differences, const Miss& miss,
                          const EntrySummary& entry, const Miss* earlier);

} // namespace syclcache::admin
