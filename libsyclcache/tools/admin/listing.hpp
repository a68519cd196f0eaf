#pragma once

#include "admin/catalog.hpp"
#include "admin/parallel.hpp"

#include <cstdint>

// These functions filter, sort and describe the entries of caches, for `list` and for the verbs
// that take its filters.
namespace syclcache::admin {

/// SortOrder names what a listing is sorted by. Times and sizes sort with the largest first, and
/// names from A to Z.
enum class SortOrder { LastUse, Size, Key, Created, BuildTime, Device, Kernel };

/// Query holds the filters, the order and the length of a listing. An entry must pass every filter.
/// A text matches any part of a name, in upper or lower case, and an empty text matches everything.
struct Query {
  std::string key_prefix;
  std::string kernel;
  std::string device;
  std::string target;
  std::string api;
  std::string program;
  os::Time used_before = os::Time::max();
  os::Time used_after = os::Time::min();
  SortOrder order = SortOrder::LastUse;
  bool reverse = false;
  std::uint64_t limit = UINT64_MAX;
  /// Profiles are stored as entries, and pass only if this is set.
  bool with_profiles = false;
};

/// Selection holds the entries that have passed a query, in its order.
struct Selection {
  Catalogs catalogs;
  std::vector<StoredEntry> entries;
  /// This has the index in `catalogs` for each of the entries.
  std::vector<std::uint8_t> origins;
  /// Each message names a part of a cache that could not be read.
  std::vector<std::string> errors;
};

/// Applies the query to all the catalogs together, with one order and one limit. It reads the
/// entries' headers only if the query needs them, and does not keep them.
Selection select_entries(Catalogs catalogs, const Query& query);

/// Calls `render` on each description, on the thread that read it. `take` gets the rows, as in
/// make_in_batches(). Entries that have vanished are left out.
template <class Render, class Take>
void render_entries(const Selection& selection, const Render& render, const Take& take) {
  const auto make_row = [&](std::size_t index) {
    const Catalog& catalog = *selection.catalogs[selection.origins[index]];
    const auto entry = catalog.describe(selection.entries[index]);
    return entry ? std::optional(render(*entry)) : std::nullopt;
  };
  make_in_batches(selection.entries.size(), make_row, take);
}

/// Applies the query to the one syclcache store at `root`. Throws UnusableRoot.
Selection select_entries(const std::string& root, const Query& query);

/// A DescriptionTaker is given descriptions in order, a batch at a time, until it returns false.
using DescriptionTaker = std::function<bool(std::span<const DescribedEntry>)>;

/// Reads the headers of entries in the store at `root`. Entries that have vanished are left out.
void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take);

} // namespace syclcache::admin
