#include "transfer/remote/push.hpp"

#include "admin/own/disclosure.hpp"
#include "admin/own/listing.hpp"
#include "os/bytes.hpp"
#include "os/interruption.hpp"
#include "store/trust.hpp"
#include "transfer/remote/survey.hpp"

#include <algorithm>
#include <map>
#include <set>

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

Movement push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
              const PushOptions& push_options, const MovementOptions& options) {
  // What programs here would refuse to load must not reach those of a whole site.
  check_root(root, StoreAccess::ReadOnly);
  Movement movement;
  const EntriesByGroup groups = sort_into_groups(root, entries, movement);
  std::vector<Parcel> parcels;
  try {
    std::set<const std::string*> absent_groups;
    for (const auto& [group, members] : groups) {
      const std::vector<RemoteEntry> there = list_entries(remote, group);
      for (const StoredEntry& entry : members) {
        throw_if_interrupted();
        if (!push_options.replaces &&
            std::ranges::binary_search(there, entry.key, {}, &RemoteEntry::key)) {
          ++movement.present;
        } else if (push_options.inputs == Inputs::Drop && admin::may_hold_ir(root, entry.key)) {
          ++movement.withheld;
        } else {
          parcels.push_back({entry.key, &group, entry.size, entry.last_used});
          if (there.empty() && !options.is_dry_run) {
            absent_groups.insert(&group);
          }
        }
      }
    }
    if (movement.withheld != 0 && push_options.notice) {
      push_options.notice(movement.withheld);
    }
    for (const std::string* group : absent_groups) {
      remote.create_folder(group_folder(*group));
    }
  } catch (const RemoteError& error) {
    movement.errors.emplace_back(error.what());
    movement.left = entries.size() - movement.present - movement.withheld - movement.damaged.size();
    return movement;
  }

  // Should time run out, what is in use has gone first.
  std::ranges::stable_sort(parcels, std::greater(), &Parcel::modified);
  move_all(parcels, "pushing", options, movement, [&](const Parcel& parcel) -> Outcome {
    const auto entry = OutgoingEntry::open(root, parcel.key, push_options.inputs);
    if (!entry || entry->is_withheld()) {
      return {entry ? Fate::Withheld : Fate::Vanished};
    }
    if (!options.is_dry_run) {
      // Should another machine send the same key meanwhile, either result is as good.
      remote.put(parcel.path(), body_of(*entry));
    }
    return {Fate::Moved, entry->size()};
  });
  return movement;
}

} // namespace syclcache::transfer
