#include "transfer/remote/push.hpp"

#include "admin/own/listing.hpp"
#include "os/bytes.hpp"
#include "store/trust.hpp"
#include "transfer/remote/survey.hpp"

#include <algorithm>
#include <atomic>
#include <map>

namespace syclcache::transfer {
namespace {

using EntriesByGroup = std::map<std::string, std::vector<StoredEntry>>;

EntriesByGroup sort_into_groups(const std::string& root, std::span<const StoredEntry> entries,
                                Movement& movement) {
  EntriesByGroup groups;
  admin::describe_entries(root, entries, [&](std::span<const admin::DescribedEntry> batch) {
    for (const admin::DescribedEntry& entry : batch) {
      if (entry.summary) {
        groups[group_of(entry.summary->key_fields)].push_back(entry.file);
      } else if (entry.unreadable) {
        movement.errors.push_back(entry.problem);
        ++movement.left;
      } else {
        movement.damaged.push_back({.key = entry.file.key, .problem = entry.problem});
      }
    }
    return true;
  });
  return groups;
}

Body body_of(const OutgoingEntry& entry) {
  return {entry.size(), [&entry](std::span<char> bytes, std::uint64_t offset) {
            if (entry.read_at(bytes, offset) != bytes.size()) {
              throw FormatError("it was cut short while it was being sent");
            }
          }};
}

} // namespace

PushResult push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
                const PushOptions& push_options, const MovementOptions& options) {
  // What programs here would refuse to load must not reach those of a whole site.
  check_root(root, StoreAccess::ReadOnly);
  Movement movement;
  const EntriesByGroup groups = sort_into_groups(root, entries, movement);
  std::vector<Parcel> parcels;
  try {
    for (const auto& [group, members] : groups) {
      const std::vector<RemoteEntry> there = list_entries(remote, group);
      if (there.empty() && !options.is_dry_run) {
        remote.create_folder(group_folder(group));
      }
      for (const StoredEntry& entry : members) {
        if (!push_options.replaces &&
            std::ranges::binary_search(there, entry.key, {}, &RemoteEntry::key)) {
          ++movement.present;
        } else {
          parcels.push_back({entry.key, &group, entry.size, entry.last_used});
        }
      }
    }
  } catch (const RemoteError& error) {
    movement.errors.emplace_back(error.what());
    movement.left = entries.size() - movement.present - movement.damaged.size();
    return {movement};
  }

  // Should time run out, what is in use has gone first.
  std::ranges::stable_sort(parcels, std::greater(), &Parcel::modified);
  std::atomic<std::uint64_t> may_hold_ir = 0;
  move_all(parcels, "pushing", options, movement, [&](const Parcel& parcel) -> Outcome {
    const auto entry = OutgoingEntry::open(root, parcel.key, push_options.inputs);
    if (!entry) {
      return {Fate::Vanished};
    }
    if (!options.is_dry_run) {
      // Should another machine send the same key meanwhile, either result is as good.
      remote.put(parcel.path(), body_of(*entry));
    }
    may_hold_ir += entry->may_hold_ir() ? 1 : 0;
    return {Fate::Moved, entry->size()};
  });
  return {movement, may_hold_ir};
}

} // namespace syclcache::transfer
