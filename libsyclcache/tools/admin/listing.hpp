#pragma once

#include "admin/catalog.hpp"
#include "admin/parallel.hpp"

#include <cstdint>

namespace syclcache::admin {

/// Times and sizes sort with the largest first, and names from A to Z.
enum class SortOrder { LastUse, Size, Key, Created, BuildTime, Device, Kernel };

/// An entry must pass every filter. Texts are parts of a name, in either case; empty ones pass all.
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
};

struct Selection {
  Catalogs catalogs;
  std::vector<StoredEntry> entries;
  /// For each entry, the index of its catalog.
  std::vector<std::uint8_t> origins;
  /// The parts that could not be read.
  std::vector<std::string> errors;
};

/// One order and one limit for them all. Reads entries only if the query needs it, and keeps none.
Selection select_entries(Catalogs catalogs, const Query& query);

/// Has `render` turn each description into a row, on the thread that read it, and gives the rows to
/// `take` as make_in_batches() does. Entries that have vanished are left out.
template <class Render, class Take>
void render_entries(const Selection& selection, const Render& render, const Take& take) {
  const auto make_row = [&](std::size_t index) {
    const Catalog& catalog = *selection.catalogs[selection.origins[index]];
    const auto entry = catalog.describe(selection.entries[index]);
    return entry ? std::optional(render(*entry)) : std::nullopt;
  };
  make_in_batches(selection.entries.size(), make_row, take);
}

// A listing of one store of ours, for those who have no use for the other kinds of cache.

/// Throws UnusableRoot.
Selection select_entries(const std::string& root, const Query& query);

/// Is given descriptions in order, a batch at a time, until it returns false.
using DescriptionTaker = std::function<bool(std::span<const DescribedEntry>)>;

/// Entries that have vanished are left out.
void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take);

} // namespace syclcache::admin
