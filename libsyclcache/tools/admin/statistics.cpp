#include "admin/statistics.hpp"

#include "admin/own_store.hpp"
#include "admin/parallel.hpp"
#include "admin/profiles.hpp"
#include "store/eviction.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace syclcache::admin {
namespace {

std::vector<DeviceShare> shares_of_devices(const std::string& root,
                                           std::span<const std::vector<StoredEntry>> shards) {
  std::map<std::array<std::string, 3>, DeviceShare> by_name;
  std::mutex mutex;
  in_parallel(shards.size(), [&](std::size_t index) {
    for (const StoredEntry& file : shards[index]) {
      if (const auto entry = describe_entry(root, file)) {
        const std::array names{std::string(entry->field(key_field::api)),
                               std::string(entry->device_or_target()),
                               std::string(entry->field(key_field::driver))};
        const std::lock_guard lock(mutex);
        DeviceShare& share =
            by_name.try_emplace(names, DeviceShare{names[0], names[1], names[2]}).first->second;
        ++share.entries;
        share.size += disk_size(file.size);
        share.build_time += entry->summary ? entry->summary->details.build_time : os::Duration{};
      }
    }
  });
  std::vector<DeviceShare> shares;
  shares.reserve(by_name.size());
  for (auto& [names, share] : by_name) {
    shares.push_back(std::move(share));
  }
  std::ranges::stable_sort(shares, std::greater(), &DeviceShare::size);
  return shares;
}

} // namespace

double Statistics::hit_rate() const {
  const auto hits = static_cast<double>(counters[Counter::Hits]);
  return hits == 0 ? 0 : hits / (hits + static_cast<double>(counters[Counter::Misses]));
}

Statistics gather_statistics(const std::string& root, std::uint64_t breakdown_limit) {
  Statistics statistics{.root = root};
  std::vector<std::vector<StoredEntry>> shards(shard_count);
  if (const auto tree = open_for_maintenance(root)) {
    statistics.counters = read_counters(*tree);
    statistics.errors = walk_shards(*tree, [&shards](unsigned index, std::optional<Shard> shard) {
      if (shard) {
        shards[index] = std::move(shard->entries);
      }
    });
  }
  for (const std::vector<StoredEntry>& entries : shards) {
    statistics.entries += entries.size();
    statistics.size += usage_of(entries).disk_size();
  }
  const auto catalog = open_store(root);
  statistics.profiles = std::erase_if(
      shards[profile_shard], [&](const StoredEntry& entry) { return is_profile(*catalog, entry); });
  statistics.entries -= statistics.profiles;
  if (statistics.entries <= breakdown_limit) {
    statistics.devices = shares_of_devices(root, shards);
  }
  return statistics;
}

} // namespace syclcache::admin
