#include "ahead/room.hpp"

#include "admin/listing.hpp"
#include "admin/own_store.hpp"
#include "store/eviction.hpp"
#include "store/size_limit.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace syclcache {
namespace {

/// Guessing goes on while one part in this many of the limit is free.
constexpr std::uint64_t least_free_share = 64;
/// A walk of the cache frees this part of it, so that one serves many guesses.
constexpr std::uint64_t freed_share = 16;

constexpr os::Duration age_of_idle_entry = std::chrono::days(7);
/// A younger guess may be for a program that is still running.
constexpr os::Duration age_of_idle_guess = std::chrono::minutes(10);

} // namespace

bool make_room_for_guesses(const Settings& settings) {
  static std::mutex turn;
  const std::lock_guard lock(turn);
  const auto tree = Tree::open(settings.dir);
  if (!tree || !tree->is_marked()) {
    return false;
  }
  const std::uint64_t limit = adopt_limit(*tree, proposed_limit(settings));
  const auto excess = [&](std::uint64_t free_share) {
    const std::uint64_t size = UsageTable(*tree).estimated_disk_size();
    return size - std::min(size, limit - (limit / free_share));
  };
  if (limit == 0 || excess(least_free_share) == 0) {
    return true;
  }
  const os::Time now = os::now();
  admin::Selection all = admin::select_entries(settings.dir, {});
  std::erase_if(all.entries, [now](const StoredEntry& entry) {
    return now - entry.last_used <
           (is_dated_as_guess(entry.last_used) ? age_of_idle_guess : age_of_idle_entry);
  });
  std::ranges::sort(all.entries, {}, [now](const StoredEntry& entry) {
    return eviction_order(entry.last_used, now);
  });
  std::map<Digest, os::Time> victims;
  std::uint64_t needed = excess(freed_share);
  for (auto entry = all.entries.begin(); entry != all.entries.end() && needed > 0; ++entry) {
    victims[entry->key] = entry->last_used;
    needed -= std::min(needed, disk_size(entry->size));
  }
  if (!victims.empty()) {
    admin::Catalog& catalog = *all.catalogs.front();
    const auto is_victim = [&victims](const StoredEntry& entry) {
      const auto found = victims.find(entry.key);
      return found != victims.end() && found->second == entry.last_used;
    };
    catalog.count_evictions(catalog.remove(is_victim, false).removed);
  }
  return excess(least_free_share) == 0;
}

} // namespace syclcache
