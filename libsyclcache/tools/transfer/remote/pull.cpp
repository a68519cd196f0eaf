#include "transfer/remote/pull.hpp"

#include "admin/own/listing.hpp"
#include "store/disk_tally.hpp"
#include "store/layout.hpp"
#include "transfer/intake.hpp"
#include "transfer/remote/survey.hpp"

#include <algorithm>

namespace syclcache::transfer {
namespace {

/// The space that is left under the size limit, counted as the limit counts it.
class Room {
public:
  Room(std::uint64_t max_size, std::span<const StoredEntry> entries)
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

/// Ends a download whose header shows that it will not fit.
class NoRoomLeft : public std::exception {};

/// One entry's way from the server into the store, over as many attempts as it takes.
class Download {
public:
  Download(const Parcel& parcel, Intake& intake, Room& room)
      : parcel_(parcel), intake_(intake), room_(room) {}

  Outcome from(Remote& remote) {
    try {
      if (!remote.get(parcel_.path(), {[this] { begin(); }, [this](auto bytes) { take(bytes); }})) {
        return {Fate::Vanished};
      }
    } catch (const NoRoomLeft&) {
      return {Fate::NoRoom};
    }
    return {arrival_->finish() == Admission::Present ? Fate::Present : Fate::Moved, received_};
  }

private:
  void begin() {
    // Not the listed size: another machine may have replaced the file since.
    arrival_.emplace(intake_, std::nullopt, parcel_.key);
    header_.clear();
    received_ = 0;
  }

  void take(std::string_view bytes) {
    header_ += bytes.substr(0, sizeof(EntryHeader) - header_.size());
    if (!has_room_ && header_.size() == sizeof(EntryHeader)) {
      const EntryHeader header = EntryHeader::parse(header_, std::nullopt, parcel_.key);
      has_room_ = room_.reserve(parcel_.key, header.file_size());
      if (!has_room_) {
        throw NoRoomLeft();
      }
    }
    arrival_->add(bytes);
    received_ += bytes.size();
  }

  const Parcel& parcel_;
  Intake& intake_;
  Room& room_;
  std::optional<Arrival> arrival_;
  std::string header_;
  std::uint64_t received_ = 0;
  bool has_room_ = false;
};

/// `stored` is sorted by key.
std::vector<Parcel> find_missing(Remote& remote, std::span<const std::string> groups,
                                 std::span<const StoredEntry> stored, Movement& movement) {
  std::vector<Parcel> parcels;
  for (const std::string& group : groups) {
    for (const RemoteEntry& entry : list_entries(remote, group)) {
      if (std::ranges::binary_search(stored, entry.key, {}, &StoredEntry::key)) {
        ++movement.present;
      } else {
        parcels.push_back({entry.key, &group, entry.size, entry.modified});
      }
    }
    if (parcels.size() > max_remote_entries) {
      throw RemoteError("it holds too many entries for one pull. Choose some with --target");
    }
  }
  std::ranges::stable_sort(parcels, std::greater(), &Parcel::modified);
  return parcels;
}

} // namespace

Movement pull(const Settings& settings, Remote& remote, const GroupChoice& choice,
              const MovementOptions& options) {
  // Room keeps the limit. The store would keep it by evicting.
  Intake intake(settings, false);
  admin::Selection stored = admin::select_entries(settings.dir, {});
  std::ranges::sort(stored.entries, {}, &StoredEntry::key);
  Movement movement{.errors = stored.errors};
  std::vector<std::string> groups;
  std::vector<Parcel> parcels;
  try {
    groups = list_groups(remote, choice);
    parcels = find_missing(remote, groups, stored.entries, movement);
  } catch (const RemoteError& error) {
    movement.errors.emplace_back(error.what());
    return movement;
  }

  Room room(intake.max_size(), stored.entries);
  move_all(parcels, "pulling", options, movement, [&](const Parcel& parcel) -> Outcome {
    if (options.is_dry_run) {
      return {room.reserve(parcel.key, parcel.size) ? Fate::Moved : Fate::NoRoom, parcel.size};
    }
    return room.has_space_for(parcel.key, parcel.size) ? Download(parcel, intake, room).from(remote)
                                                       : Outcome{Fate::NoRoom};
  });
  return movement;
}

} // namespace syclcache::transfer
