#include "transfer/remote/sync.hpp"

#include "admin/disclosure.hpp"
#include "admin/listing.hpp"
#include "admin/own_store.hpp"
#include "admin/parallel.hpp"
#include "os/bytes.hpp"
#include "os/signals.hpp"
#include "store/layout.hpp"
#include "store/profile.hpp"
#include "store/trust.hpp"
#include "transfer/incoming.hpp"
#include "transfer/remote/remote.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

namespace syclcache::transfer {
namespace {

/// One entry that the server cannot deliver must not hold up the others for good. But each failure
/// has had its retries, so this many with no success between them are the server's or the disk's.
constexpr int failures_to_give_up = 3;

enum class ItemStatus {
  /// The entry was copied, or a dry run would copy it.
  Copied,
  /// The other side has it already.
  Present,
  /// It is no longer where it was listed.
  Vanished,
  /// The size limit leaves no room for it.
  NoRoom,
  /// Inputs::Drop forbids sending it.
  Withheld,
};

struct ItemResult {
  ItemStatus status;
  std::uint64_t size = 0;
};

/// TransferItem is an entry that is to be pushed or pulled.
struct TransferItem {
  Digest key;
  /// The group's name must outlive the item.
  const std::string* group = nullptr;
  std::uint64_t size = 0;
  os::Time modified;

  /// Returns the entry's path, relative to the remote's URL.
  std::string path() const { return group_folder(*group) + key.hex(); }
};

void record_result(const TransferItem& item, const ItemResult& result, TransferReport& report) {
  if (result.status == ItemStatus::Copied) {
    report.copied.push_back(item.key);
    report.size += result.size;
  }
  report.present += result.status == ItemStatus::Present ? 1 : 0;
  report.vanished += result.status == ItemStatus::Vanished ? 1 : 0;
  report.no_room += result.status == ItemStatus::NoRoom ? 1 : 0;
  report.withheld += result.status == ItemStatus::Withheld ? 1 : 0;
}

/// Calls `transfer_one` on several threads, and adds the results to the report. A FormatError means
/// that the entry is damaged. Other errors are recorded, and a few in a row end the work.
void transfer_all(std::span<const TransferItem> items, std::string_view stage,
                  const TransferOptions& options, TransferReport& report,
                  const std::function<ItemResult(const TransferItem&)>& transfer_one) {
  const auto progress = admin::begin_stage(options.watcher, stage, [&] { return items.size(); });
  std::mutex mutex;
  std::size_t settled = 0;
  int failures_in_a_row = 0;
  std::atomic<bool> has_given_up = false;

  admin::on_threads(options.jobs, items.size(), [&](std::size_t index) {
    if (has_given_up) {
      return;
    }
    const TransferItem& item = items[index];
    try {
      const ItemResult result = transfer_one(item);
      const std::lock_guard lock(mutex);
      record_result(item, result, report);
      ++settled;
      failures_in_a_row = result.status == ItemStatus::Copied ? 0 : failures_in_a_row;
    } catch (const FormatError& error) {
      const std::lock_guard lock(mutex);
      report.damaged.push_back({item.key, item.path(), error.what()});
      ++settled;
    } catch (const std::runtime_error& error) {
      const std::lock_guard lock(mutex);
      report.errors.emplace_back(error.what());
      if (++failures_in_a_row >= failures_to_give_up) {
        has_given_up = true;
      }
    }
    progress(1);
  });

  report.left += items.size() - settled;
  std::ranges::sort(report.copied);
  std::ranges::sort(report.damaged, {}, &DamagedEntry::key);
  admin::drop_repeats(report.errors);
}

using EntriesByGroup = std::map<std::string, std::vector<StoredEntry>>;

EntriesByGroup sort_into_groups(const std::string& root, std::span<const StoredEntry> entries,
                                TransferReport& report) {
  EntriesByGroup groups;
  admin::describe_entries(root, entries, [&](std::span<const admin::DescribedEntry> batch) {
    for (const admin::DescribedEntry& entry : batch) {
      if (entry.summary) {
        groups[group_of(entry.summary->key_fields)].push_back(entry.file);
      } else if (entry.unreadable) {
        report.errors.push_back(entry.problem);
        ++report.left;
      } else {
        report.damaged.push_back({.key = entry.file.key, .problem = entry.problem});
      }
    }
    return true;
  });
  return groups;
}

/// Returns whether the remote has the entry. A profile changes as its program runs, so one of
/// another size is replaced, unless it was sent after ours was last used.
bool is_there(const StoredEntry& entry, std::string_view group,
              std::span<const RemoteEntry> there) {
  const auto found = std::ranges::lower_bound(there, entry.key, {}, &RemoteEntry::key);
  return found != there.end() && found->key == entry.key &&
         (group != profile_api || found->size == 0 || found->size == entry.size ||
          found->modified > entry.last_used);
}

Body body_of(const OutgoingEntry& entry) {
  return {entry.size(), [&entry](std::span<char> bytes, std::uint64_t offset) {
            if (entry.read_at(bytes, offset) != bytes.size()) {
              throw FormatError("it was cut short while it was being sent");
            }
          }};
}

/// SpaceBudget hands out the space that is left under the size limit, counted as the limit counts
/// it.
class SpaceBudget {
public:
  SpaceBudget(std::uint64_t max_size, std::span<const StoredEntry> entries)
      : max_size_(max_size == 0 ? UINT64_MAX : max_size) {
    for (const StoredEntry& entry : entries) {
      book(entry.key, entry.size);
    }
  }

  bool has_space_for(const Digest& key, std::uint64_t size) const {
    const std::lock_guard lock(mutex_);
    return fits(key, size);
  }

  bool reserve(const Digest& key, std::uint64_t size) {
    const std::lock_guard lock(mutex_);
    const bool is_granted = fits(key, size);
    if (is_granted) {
      book(key, size);
    }
    return is_granted;
  }

private:
  /// An entry whose size the server does not tell takes a block at least.
  static std::uint64_t least(std::uint64_t size) { return std::max<std::uint64_t>(size, 1); }

  bool fits(const Digest& key, std::uint64_t size) const {
    return used_.total() <= max_size_ &&
           used_.cost_of(key, least(size)) <= max_size_ - used_.total();
  }
  void book(const Digest& key, std::uint64_t size) { used_.add(key, least(size)); }

  const std::uint64_t max_size_;
  mutable std::mutex mutex_;
  DiskTally used_;
};

/// Download takes one entry from the remote into the store, over as many attempts as it needs.
class Download {
public:
  Download(const TransferItem& item, Importer& importer, SpaceBudget& budget)
      : item_(item), importer_(importer), budget_(budget) {}

  ItemResult from(Remote& remote) {
    if (!remote.get(item_.path(),
                    {[this] { begin(); }, [this](auto bytes) { return take(bytes); }})) {
      return {ItemStatus::Vanished};
    }
    if (has_header() && !has_room_) {
      return {ItemStatus::NoRoom};
    }
    return {incoming_->finish() == ImportStatus::Present ? ItemStatus::Present : ItemStatus::Copied,
            received_};
  }

private:
  bool has_header() const { return header_.size() == sizeof(EntryHeader); }

  void begin() {
    // Not the listed size: another machine may have replaced the file since.
    incoming_.emplace(importer_, std::nullopt, item_.key);
    header_.clear();
    received_ = 0;
  }

  /// Returns false as soon as the header shows that the entry will not fit.
  bool take(std::string_view bytes) {
    header_ += bytes.substr(0, sizeof(EntryHeader) - header_.size());
    if (!has_room_ && has_header()) {
      const EntryHeader header = EntryHeader::parse(header_, std::nullopt, item_.key);
      has_room_ = budget_.reserve(item_.key, header.file_size());
      if (!has_room_) {
        return false;
      }
    }
    incoming_->add(bytes);
    received_ += bytes.size();
    return true;
  }

  const TransferItem& item_;
  Importer& importer_;
  SpaceBudget& budget_;
  std::optional<IncomingEntry> incoming_;
  std::string header_;
  std::uint64_t received_ = 0;
  bool has_room_ = false;
};

/// `stored` is sorted by key.
std::vector<TransferItem> find_missing(Remote& remote, std::span<const std::string> groups,
                                       std::span<const StoredEntry> stored,
                                       TransferReport& report) {
  std::vector<TransferItem> items;
  for (const std::string& group : groups) {
    for (const RemoteEntry& entry : list_entries(remote, group)) {
      if (std::ranges::binary_search(stored, entry.key, {}, &StoredEntry::key)) {
        ++report.present;
      } else {
        items.push_back({entry.key, &group, entry.size, entry.modified});
      }
    }
    if (items.size() > max_remote_entries) {
      throw RemoteError("it holds too many entries for one pull. Choose some with --target");
    }
  }
  // Should time or room run out, code is worth more than profiles.
  std::ranges::stable_sort(items, std::greater(), [](const TransferItem& item) {
    return std::pair(*item.group != profile_api, item.modified);
  });
  return items;
}

} // namespace

TransferReport push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
                    const PushOptions& push_options, const TransferOptions& options) {
  // What programs here would refuse to load must not reach those of a whole site.
  check_root(root, StoreAccess::ReadOnly);
  TransferReport report;
  const EntriesByGroup groups = sort_into_groups(root, entries, report);
  std::vector<TransferItem> items;
  try {
    std::set<const std::string*> absent_groups;
    for (const auto& [group, members] : groups) {
      const std::vector<RemoteEntry> there = list_entries(remote, group);
      for (const StoredEntry& entry : members) {
        throw_if_interrupted();
        if (!push_options.replaces && is_there(entry, group, there)) {
          ++report.present;
        } else if (push_options.inputs == Inputs::Drop && admin::may_hold_ir(root, entry.key)) {
          ++report.withheld;
        } else {
          items.push_back({entry.key, &group, entry.size, entry.last_used});
          if (there.empty() && !options.is_dry_run) {
            absent_groups.insert(&group);
          }
        }
      }
    }
    if (report.withheld != 0 && push_options.notice) {
      push_options.notice(report.withheld);
    }
    for (const std::string* group : absent_groups) {
      remote.create_folder(group_folder(*group));
    }
  } catch (const RemoteError& error) {
    report.errors.emplace_back(error.what());
    report.left = entries.size() - report.present - report.withheld - report.damaged.size();
    return report;
  }

  // Should time run out, what is in use has gone first.
  std::ranges::stable_sort(items, std::greater(), &TransferItem::modified);
  transfer_all(items, "pushing", options, report, [&](const TransferItem& item) -> ItemResult {
    const auto entry = OutgoingEntry::open(root, item.key, push_options.inputs);
    if (!entry || entry->is_withheld()) {
      return {entry ? ItemStatus::Withheld : ItemStatus::Vanished};
    }
    if (!options.is_dry_run) {
      // Should another machine send the same key meanwhile, either result is as good.
      remote.put(item.path(), body_of(*entry));
    }
    return {ItemStatus::Copied, entry->size()};
  });
  return report;
}

TransferReport pull(const Settings& settings, Remote& remote, const GroupChoice& choice,
                    const TransferOptions& options) {
  // The budget keeps the size limit, since the store would keep it by evicting.
  Importer importer(settings, false);
  admin::Selection stored = admin::select_entries(settings.dir, {.with_profiles = true});
  std::ranges::sort(stored.entries, {}, &StoredEntry::key);
  TransferReport report{.errors = stored.errors};
  std::vector<std::string> groups;
  std::vector<TransferItem> items;
  try {
    groups = list_groups(remote, choice);
    items = find_missing(remote, groups, stored.entries, report);
  } catch (const RemoteError& error) {
    report.errors.emplace_back(error.what());
    return report;
  }

  SpaceBudget budget(importer.max_size(), stored.entries);
  transfer_all(items, "pulling", options, report, [&](const TransferItem& item) -> ItemResult {
    if (options.is_dry_run) {
      return {budget.reserve(item.key, item.size) ? ItemStatus::Copied : ItemStatus::NoRoom,
              item.size};
    }
    return budget.has_space_for(item.key, item.size) ? Download(item, importer, budget).from(remote)
                                                     : ItemResult{ItemStatus::NoRoom};
  });
  return report;
}

} // namespace syclcache::transfer
