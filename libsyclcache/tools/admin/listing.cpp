#include "admin/listing.hpp"

#include "admin/kernel_names.hpp"
#include "admin/own_store.hpp"
#include "admin/profiles.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

namespace syclcache::admin {
namespace {

/// Rank is what an entry is sorted by: first the number, then the text.
struct Rank {
  std::int64_t number = 0;
  std::string text;
};

/// Ranked is the stored form of a rank. There is one for every listed entry, so it is kept small.
struct Ranked {
  std::int64_t number = 0;
  const std::string* text = nullptr;
  /// This is the entry's position in the selection.
  std::size_t index = 0;
};

bool needs_header(const Query& query) {
  return query.order >= SortOrder::Created ||
         !concat(query.kernel, query.device, query.target, query.api, query.program).empty();
}

bool header_passes(const DescribedEntry& entry, const Query& query) {
  const auto is_wanted = [&](const std::string& kernel) {
    return kernel_mentions(kernel, query.kernel);
  };
  const std::string_view target = entry.field(key_field::target);
  return (mentions(entry.field(key_field::device_name), query.device) ||
          mentions(target, query.device)) &&
         mentions(target, query.target) && mentions(entry.field(key_field::api), query.api) &&
         mentions(entry.summary ? entry.summary->details.program : "", query.program) &&
         (query.kernel.empty() ||
          (entry.summary && std::ranges::any_of(entry.summary->details.kernels, is_wanted)));
}

Rank rank(const DescribedEntry& entry, SortOrder order) {
  static const EntryDetails none;
  const EntryDetails& details = entry.summary ? entry.summary->details : none;
  switch (order) {
  case SortOrder::LastUse:
    return {-entry.file.last_used.time_since_epoch().count()};
  case SortOrder::Size:
    return {-static_cast<std::int64_t>(entry.file.size)};
  case SortOrder::Created:
    return {-details.created.time_since_epoch().count()};
  case SortOrder::BuildTime:
    return {-details.build_time.count()};
  case SortOrder::Device:
    return {0, to_lower(entry.device_or_target())};
  case SortOrder::Kernel:
    return {0, details.kernels.empty() ? "" : to_lower(demangle_kernel(details.kernels.front()))};
  case SortOrder::Key:
    break;
  }
  return {shard_of(entry.file.key)};
}

/// Collects the entries that pass a query in a selection, from several threads at once.
class EntrySorter {
public:
  EntrySorter(const Query& query, Selection& selection)
      : query_(query), reads_headers_(needs_header(query)), selection_(selection) {}

  void consider(std::uint8_t origin, std::span<const StoredEntry> batch) {
    std::vector<std::pair<StoredEntry, Rank>> passed;
    passed.reserve(batch.size());
    for (const StoredEntry& entry : batch) {
      if (const auto described = if_it_passes(*selection_.catalogs[origin], entry)) {
        passed.emplace_back(described->file, rank(*described, query_.order));
      }
    }
    const std::lock_guard lock(mutex_);
    for (auto& [entry, place] : passed) {
      ranked_.push_back(
          {place.number, &*texts_.insert(std::move(place.text)).first, ranked_.size()});
      selection_.entries.push_back(entry);
      selection_.origins.push_back(origin);
    }
  }

  /// Puts the selection in order, and cuts it to the limit.
  void finish() {
    std::ranges::sort(ranked_, [this](const Ranked& one, const Ranked& other) {
      return query_.reverse ? precedes(other, one) : precedes(one, other);
    });
    rearrange();
    const std::size_t count = std::min<std::uint64_t>(ranked_.size(), query_.limit);
    selection_.entries.resize(count);
    selection_.origins.resize(count);
  }

private:
  std::optional<DescribedEntry> if_it_passes(const Catalog& catalog,
                                             const StoredEntry& entry) const {
    if (entry.last_used >= query_.used_before || entry.last_used < query_.used_after ||
        (!query_.key_prefix.empty() && !entry.key.hex().starts_with(query_.key_prefix))) {
      return std::nullopt;
    }
    if (!query_.with_profiles && is_profile(catalog, entry)) {
      return std::nullopt;
    }
    if (!reads_headers_) {
      return DescribedEntry{entry};
    }
    auto described = catalog.describe(entry);
    return described && header_passes(*described, query_) ? std::move(described) : std::nullopt;
  }

  bool precedes(const Ranked& one, const Ranked& other) const {
    if (one.number != other.number) {
      return one.number < other.number;
    }
    if (one.text != other.text) {
      return *one.text < *other.text;
    }
    return std::tie(selection_.entries[one.index].key, selection_.origins[one.index]) <
           std::tie(selection_.entries[other.index].key, selection_.origins[other.index]);
  }

  /// Moves each entry to the position of its rank, cycle by cycle, so that no copy is needed.
  void rearrange() {
    for (std::size_t start = 0; start < ranked_.size(); ++start) {
      std::size_t position = start;
      while (ranked_[position].index != start) {
        const std::size_t source = std::exchange(ranked_[position].index, position);
        std::swap(selection_.entries[position], selection_.entries[source]);
        std::swap(selection_.origins[position], selection_.origins[source]);
        position = source;
      }
      ranked_[position].index = position;
    }
  }

  const Query& query_;
  const bool reads_headers_;
  Selection& selection_;
  std::mutex mutex_;
  std::vector<Ranked> ranked_;
  /// Each text is kept once, since a million entries may be for a handful of devices.
  std::set<std::string> texts_;
};

} // namespace

Selection select_entries(Catalogs catalogs, const Query& query) {
  Selection selection{.catalogs = std::move(catalogs)};
  EntrySorter sorter(query, selection);
  for (std::size_t origin = 0; origin < selection.catalogs.size(); ++origin) {
    const auto errors = selection.catalogs[origin]->scan([&](std::span<const StoredEntry> batch) {
      sorter.consider(static_cast<std::uint8_t>(origin), batch);
    });
    selection.errors.insert(selection.errors.end(), errors.begin(), errors.end());
  }
  sorter.finish();
  return selection;
}

Selection select_entries(const std::string& root, const Query& query) {
  return select_entries(Catalogs{open_store(root)}, query);
}

void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take) {
  make_in_batches(
      entries.size(), [&](std::size_t index) { return describe_entry(root, entries[index]); },
      take);
}

} // namespace syclcache::admin
