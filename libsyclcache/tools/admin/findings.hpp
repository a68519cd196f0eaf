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

// What maintenance finds in a cache and does to it, in terms that fit every layout.
namespace syclcache::admin {

enum class Layout {
  Syclcache,
  /// DPC++'s persistent cache, `libsycl_cache`.
  Dpcpp,
  /// That of Intel's GPU driver, `neo_compiler_cache`.
  Driver,
};

/// "syclcache", "dpcpp" or "driver".
std::string_view name_of(Layout layout);

struct DescribedEntry {
  StoredEntry file;
  /// Of an entry that is several files, the one that holds the binary.
  std::string path;
  /// Only our own layout records the build's time, its program and its log. In the others
  /// `details.created` is when the file was written, and a key field that is unknown is left out.
  Layout layout = Layout::Syclcache;
  /// Nothing if it is damaged or unreadable; then `problem` says why.
  std::optional<EntrySummary> summary;
  std::string problem;
  bool unreadable = false;
  /// Whether it is in one of the setting `readonly_dirs`.
  bool is_read_only = false;

  /// Empty if there is no such key field.
  std::string_view field(std::string_view name) const;
  /// The device's name, or the target if the entry is for a whole architecture.
  std::string_view device_or_target() const;
};

enum class Repair { None, Removed, Mended };

/// The kinds of problem that several layouts have. A layout may add its own, in the same style.
namespace problem_kind {
inline constexpr std::string_view damaged = "damaged";
/// The file may well be sound, so a repair leaves it alone.
inline constexpr std::string_view unreadable = "unreadable";
/// The file in which a cache keeps its total size says something else.
inline constexpr std::string_view wrong_total = "wrong_total";
} // namespace problem_kind

struct Problem {
  /// Nothing if it is not an entry that is damaged or unreadable, but the tree around the entries.
  std::optional<Digest> key;
  std::string path;
  /// For programs, and so never renamed. It points to a constant.
  std::string_view kind = problem_kind::damaged;
  /// For people: a clause with no capital and no full stop.
  std::string text;
  Repair repair = Repair::None;

  bool is_unreadable() const { return kind == problem_kind::unreadable; }
};

struct Verification {
  std::uint64_t checked = 0;
  /// In any order. An entry may have several.
  std::vector<Problem> problems;
  /// Abandoned files that harm nobody, and so are not problems.
  std::uint64_t litter = 0;
  /// Sentences on what the check cannot see.
  std::vector<std::string> notes;
  /// The parts of the work that failed.
  std::vector<std::string> errors;
};

/// Sizes are as the cache's own limit counts them: whole blocks in ours, and in the others the sum
/// of the entries' sizes.
struct Pruning {
  std::uint64_t removed = 0;
  std::uint64_t freed = 0;
  std::uint64_t remaining = 0;
  std::uint64_t remaining_size = 0;
  std::uint64_t litter = 0;
  /// Sentences on what was left undone, though nothing failed.
  std::vector<std::string> notes;
  std::vector<std::string> errors;

  Pruning& operator+=(const Pruning& part);
};

/// Sorts the messages, and keeps one of each.
void drop_repeats(std::vector<std::string>& messages);

/// Adds the fields `target` and, if it is known, the architecture, for an entry of another
/// program's cache. A product family may be several targets, which are then joined by commas.
void add_target_fields(Fields& fields, ZebinTarget built_for);

} // namespace syclcache::admin
