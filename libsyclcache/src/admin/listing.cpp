#include "admin/listing.hpp"

#include "admin/kernel_names.hpp"
#include "os/text.hpp"
#include "store/usage.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>

namespace syclcache::admin {
namespace {

constexpr std::size_t batch_size = 1024;

/// An entry and its place in the order.
struct Ranked {
  StoredEntry entry;
  std::int64_t number = 0;
  std::string text;

  bool operator<(const Ranked& other) const {
    return std::tie(number, text, entry.key) < std::tie(other.number, other.text, other.entry.key);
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
  return mentions(entry.device_or_target(), query.device) &&
         mentions(entry.field(key_field::target), query.target) &&
         mentions(entry.field(key_field::api), query.api) &&
         (query.kernel.empty() ||
          (entry.summary && std::ranges::any_of(entry.summary->details.kernels, is_wanted)));
}

Ranked rank(const DescribedEntry& entry, SortOrder order) {
  static const EntryDetails none;
  const EntryDetails& details = entry.summary ? entry.summary->details : none;
  switch (order) {
  case SortOrder::LastUse:
    return {entry.file, -entry.file.last_used.time_since_epoch().count()};
  case SortOrder::Size:
    return {entry.file, -static_cast<std::int64_t>(entry.file.size)};
  case SortOrder::Created:
    return {entry.file, -details.created.time_since_epoch().count()};
  case SortOrder::BuildTime:
    return {entry.file, -details.build_time.count()};
  case SortOrder::Device:
    return {entry.file, 0, to_lower(entry.device_or_target())};
  case SortOrder::Kernel:
    return {entry.file, 0,
            details.kernels.empty() ? "" : to_lower(demangle_kernel(details.kernels.front()))};
  case SortOrder::Key:
    break;
  }
  return {entry.file};
}

} // namespace

Selection select_entries(const std::string& root, const Query& query) {
  Selection selection;
  const auto tree = open_for_maintenance(root);
  if (!tree) {
    return selection;
  }
  const bool reads_headers = needs_header(query);
  std::vector<Ranked> ranked;
  std::mutex mutex;
  selection.errors = walk_shards(*tree, [&](unsigned, const std::optional<Shard>& shard) {
    for (const StoredEntry& entry : shard ? shard->entries : std::span<const StoredEntry>()) {
      if (entry.last_used >= query.used_before || entry.last_used < query.used_after ||
          (!query.key_prefix.empty() && !entry.key.hex().starts_with(query.key_prefix))) {
        continue;
      }
      const auto described = reads_headers ? describe_entry(root, entry) : DescribedEntry{entry};
      if (described && (!reads_headers || header_passes(*described, query))) {
        Ranked place = rank(*described, query.order);
        const std::lock_guard lock(mutex);
        ranked.push_back(std::move(place));
      }
    }
  });
  std::sort(ranked.begin(), ranked.end());
  if (query.reverse) {
    std::reverse(ranked.begin(), ranked.end());
  }
  selection.entries.resize(std::min<std::uint64_t>(ranked.size(), query.limit));
  for (std::size_t index = 0; index < selection.entries.size(); ++index) {
    selection.entries[index] = ranked[index].entry;
  }
  return selection;
}

void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const std::function<bool(std::span<const DescribedEntry>)>& take) {
  for (bool wanted = true; wanted && !entries.empty();) {
    std::vector<std::optional<DescribedEntry>> read(std::min(entries.size(), batch_size));
    in_parallel(read.size(),
                [&](std::size_t index) { read[index] = describe_entry(root, entries[index]); });
    std::vector<DescribedEntry> batch;
    for (std::optional<DescribedEntry>& entry : read) {
      if (entry) {
        batch.push_back(std::move(*entry));
      }
    }
    wanted = take(batch);
    entries = entries.subspan(read.size());
  }
}

Occupancy measure(const Tree& tree) {
  std::array<ShardUsage, shard_count> usages{};
  Occupancy occupancy;
  occupancy.errors = walk_shards(tree, [&](unsigned index, const std::optional<Shard>& shard) {
    usages[index] = shard ? usage_of(shard->entries) : ShardUsage{};
  });
  for (const ShardUsage& usage : usages) {
    occupancy.entries += usage.count;
    occupancy.disk_size += usage.disk_size();
  }
  return occupancy;
}

} // namespace syclcache::admin
