#include "admin/profiles.hpp"

#include "admin/own_store.hpp"
#include "store/layout.hpp"

#include <algorithm>

namespace syclcache::admin {

bool is_profile(const Catalog& catalog, const StoredEntry& entry) {
  const auto described =
      shard_of(entry.key) == profile_shard ? catalog.describe(entry) : std::nullopt;
  return described && described->field(key_field::api) == profile_api;
}

std::vector<StoredProfile> read_profiles(const std::string& root) {
  const auto tree = open_for_maintenance(root);
  const auto shard = tree ? tree->scan(profile_shard) : std::nullopt;
  const Store store(root, StoreAccess::ReadOnly);
  std::vector<StoredProfile> profiles;
  for (const StoredEntry& file : shard ? shard->entries : std::vector<StoredEntry>()) {
    const auto entry = describe_entry(root, file);
    if (entry && entry->field(key_field::api) == profile_api) {
      if (auto profile = read_profile({&store}, entry->field(key_field::program))) {
        profiles.push_back({file, std::move(*profile)});
      }
    }
  }
  std::ranges::sort(profiles, std::greater(),
                    [](const StoredProfile& stored) { return stored.file.last_used; });
  return profiles;
}

} // namespace syclcache::admin
