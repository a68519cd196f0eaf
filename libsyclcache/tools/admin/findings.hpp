#pragma once

#include "intel/zebin.hpp"
#include "key/fields.hpp"
#include "store/entry.hpp"
#include "store/tree.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// These types describe what maintenance finds in a cache and what it does there, in terms that fit
// every layout. Litter, in all of them, means abandoned files that harm nobody, such as the
// temporary files of a killed process.
namespace syclcache::admin {

/// Layout says which program's format a cache has.
enum class Layout {
  Syclcache,
  /// This is DPC++'s persistent cache, `libsycl_cache`.
  Dpcpp,
  /// This is the cache of Intel's GPU driver, `neo_compiler_cache`.
  Driver,
};

/// Returns "syclcache", "dpcpp" or "driver".
std::string_view name_of(Layout layout);

/// DescribedEntry is an entry together with what was read from its header.
struct DescribedEntry {
  StoredEntry file;
  /// For an entry that consists of several files, this is the one that holds the binary.
  std::string path;
  /// Only our own layout records the build's time, its program and its log. In the others
  /// `details.created` is when the file was written, and a key field that is unknown is left out.
  Layout layout = Layout::Syclcache;
  /// The summary is absent if the entry is damaged or unreadable, and `problem` then says why.
  std::optional<EntrySummary> summary;
  std::string problem;
  bool unreadable = false;
  /// This is true for an entry in a store that the setting `readonly_dirs` names.
  bool is_read_only = false;

  /// Returns the value of a key field, or an empty text if the key has no such field.
  std::string_view field(std::string_view name) const;
  /// Returns the device's name, or the target if the entry is for a whole architecture.
  std::string_view device_or_target() const;
};

/// Repair says what was done about a problem.
enum class Repair { None, Removed, Mended };

/// These kinds of problem occur in several layouts. A layout may add its own, in the same style.
namespace problem_kind {
inline constexpr std::string_view damaged = "damaged";
/// The file may well be sound, so a repair leaves it alone.
inline constexpr std::string_view unreadable = "unreadable";
/// The file in which a cache keeps its total size says something else.
inline constexpr std::string_view wrong_total = "wrong_total";
} // namespace problem_kind

/// Problem is one fault that a check of a cache has found.
struct Problem {
  /// The key is that of a damaged or unreadable entry. It is absent for a fault in the files around
  /// the entries.
  std::optional<Digest> key;
  std::string path;
  /// Scripts read the kind, so it is never renamed. It points to a constant.
  std::string_view kind = problem_kind::damaged;
  /// The text is shown to the user. It is a clause with no capital letter and no full stop.
  std::string text;
  Repair repair = Repair::None;

  bool is_unreadable() const { return kind == problem_kind::unreadable; }
};

/// Verification is the result of checking a cache.
struct Verification {
  std::uint64_t checked = 0;
  /// The problems come in any order, and one entry may have several.
  std::vector<Problem> problems;
  /// Litter is counted apart, since it is not a problem.
  std::uint64_t litter = 0;
  /// These sentences tell the user what the check cannot see.
  std::vector<std::string> notes;
  /// Each message names a part of the work that failed.
  std::vector<std::string> errors;
};

/// Pruning is the result of removing entries. Its sizes are counted as the cache's own limit counts
/// them: in whole disk blocks for our layout, and as the sum of the entries' sizes for the others.
struct Pruning {
  std::uint64_t removed = 0;
  std::uint64_t freed = 0;
  std::uint64_t remaining = 0;
  std::uint64_t remaining_size = 0;
  std::uint64_t litter = 0;
  /// These sentences tell the user what was left undone, although nothing failed.
  std::vector<std::string> notes;
  std::vector<std::string> errors;

  Pruning& operator+=(const Pruning& part);
};

/// Sorts the messages, and keeps one of each.
void drop_repeats(std::vector<std::string>& messages);

/// Adds the key field `target`, and the architecture if it is known, to the description of an entry
/// in another program's cache. A product family may comprise several targets, which are then joined
/// by commas.
void add_target_fields(Fields& fields, ZebinTarget built_for);

} // namespace syclcache::admin
