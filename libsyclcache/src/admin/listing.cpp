#include "admin/listing.hpp"

#include "admin/kernel_names.hpp"
#include "admin/own/catalog.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <tuple>

namespace syclcache::admin {
namespace {

constexpr std::size_t batch_size = 1024;

/// A place in the order.
struct Rank {
  std::int64_t number = 0;
  std::string text;
};

/// There is one for every entry that is listed, so it is kept small.
struct Ranked {
  StoredEntry entry;
  std::int64_t number = 0;
  const std::string* text = nullptr;
  std::uint8_t origin = 0;

  bool operator<(const Ranked& other) const {
    return std::tie(number, *text, entry.key, origin) <
           std::tie(other.number, *other.text, other.entry.key, other.origin);
  }
};

bool mentions(std::string_view text, std::string_view part) {
  return to_lower(text).find(to_lower(part)) != std::string::npos;
}

bool needs_header(const Query& query) {
  return query.order >= SortOrder::Created ||
         !concat(query.kernel, query.device, query.target, query.api).empty();
}

bool header_passes(const DescribedEntry& entry, const Query& query) {
  const auto is_wanted = [&](const std::string& kernel) {
    return mentions(kernel, query.kernel) || mentions(demangle_kernel(kernel), query.kernel);
  };
  const std::string_view target = entry.field(key_field::target);
  return (mentions(entry.field(key_field::device_name), query.device) ||
          mentions(target, query.device)) &&
         mentions(target, query.target) && mentions(entry.field(key_field::api), query.api) &&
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
  return {};
}

/// Collects the entries that pass a query, from several threads at once.
class Ranking {
public:
  explicit Ranking(const Query& query) : query_(query), reads_headers_(needs_header(query)) {}

  void consider(const Catalog& catalog, std::uint8_t origin, const StoredEntry& entry) {
    if (entry.last_used >= query_.used_before || entry.last_used < query_.used_after ||
        (!query_.key_prefix.empty() && !entry.key.hex().starts_with(query_.key_prefix))) {
      return;
    }
    const auto described = reads_headers_ ? catalog.describe(entry) : DescribedEntry{entry};
    if (!described || (reads_headers_ && !header_passes(*described, query_))) {
      return;
    }
    Rank place = rank(*described, query_.order);
    const std::lock_guard lock(mutex_);
    ranked_.push_back(
        {described->file, place.number, &*texts_.insert(std::move(place.text)).first, origin});
  }

  void hand_over(Selection& selection) {
    std::sort(ranked_.begin(), ranked_.end());
    if (query_.reverse) {
      std::reverse(ranked_.begin(), ranked_.end());
    }
    ranked_.resize(std::min<std::uint64_t>(ranked_.size(), query_.limit));
    selection.entries.reserve(ranked_.size());
    selection.origins.reserve(ranked_.size());
    for (const Ranked& place : ranked_) {
      selection.entries.push_back(place.entry);
      selection.origins.push_back(place.origin);
    }
  }

private:
  const Query& query_;
  const bool reads_headers_;
  std::mutex mutex_;
  std::vector<Ranked> ranked_;
  /// Each is kept once, since a million entries may be for a handful of devices.
  std::set<std::string> texts_;
};

void describe_in_batches(std::size_t count,
                         const std::function<std::optional<DescribedEntry>(std::size_t)>& describe,
                         const DescriptionTaker& take) {
  for (std::size_t first = 0; first < count; first += batch_size) {
    std::vector<std::optional<DescribedEntry>> read(std::min(count - first, batch_size));
    in_parallel(read.size(), [&](std::size_t index) { read[index] = describe(first + index); });
    std::vector<DescribedEntry> batch;
    for (std::optional<DescribedEntry>& entry : read) {
      if (entry) {
        batch.push_back(std::move(*entry));
      }
    }
    if (!take(batch)) {
      return;
    }
  }
}

} // namespace

Selection select_entries(Catalogs catalogs, const Query& query) {
  Selection selection{.catalogs = std::move(catalogs)};
  Ranking ranking(query);
  for (std::size_t origin = 0; origin < selection.catalogs.size(); ++origin) {
    Catalog& catalog = *selection.catalogs[origin];
    const auto errors = catalog.scan([&](std::span<const StoredEntry> batch) {
      for (const StoredEntry& entry : batch) {
        ranking.consider(catalog, static_cast<std::uint8_t>(origin), entry);
      }
    });
    selection.errors.insert(selection.errors.end(), errors.begin(), errors.end());
  }
  ranking.hand_over(selection);
  return selection;
}

void describe_entries(const Selection& selection, const DescriptionTaker& take) {
  const auto describe = [&selection](std::size_t index) {
    return selection.catalogs[selection.origins[index]]->describe(selection.entries[index]);
  };
  describe_in_batches(selection.entries.size(), describe, take);
}

Selection select_entries(const std::string& root, const Query& query) {
  return select_entries(Catalogs{open_store(root)}, query);
}

void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take) {
  describe_in_batches(
      entries.size(), [&](std::size_t index) { return describe_entry(root, entries[index]); },
      take);
}

} // namespace syclcache::admin
