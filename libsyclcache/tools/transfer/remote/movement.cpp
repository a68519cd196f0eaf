#include "transfer/remote/movement.hpp"

#include "admin/walk.hpp"
#include "os/bytes.hpp"
#include "transfer/remote/groups.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace syclcache::transfer {
namespace {

/// One entry that the server cannot deliver must not hold up the others for good. But each failure
/// has had its retries, so this many with no success between them are the server's or the disk's.
constexpr int failures_to_give_up = 3;

void record_outcome(const Parcel& parcel, const Outcome& outcome, Movement& movement) {
  if (outcome.fate == Fate::Moved) {
    movement.moved.push_back(parcel.key);
    movement.size += outcome.size;
  }
  movement.present += outcome.fate == Fate::Present ? 1 : 0;
  movement.vanished += outcome.fate == Fate::Vanished ? 1 : 0;
  movement.no_room += outcome.fate == Fate::NoRoom ? 1 : 0;
  movement.withheld += outcome.fate == Fate::Withheld ? 1 : 0;
}

} // namespace

std::string Parcel::path() const {
  return group_folder(*group) + key.hex();
}

void move_all(std::span<const Parcel> parcels, std::string_view stage,
              const MovementOptions& options, Movement& movement,
              const std::function<Outcome(const Parcel&)>& move_one) {
  const auto progress = admin::begin_stage(options.watcher, stage, [&] { return parcels.size(); });
  std::mutex mutex;
  std::size_t settled = 0;
  int failures_in_a_row = 0;
  std::atomic<bool> has_given_up = false;

  admin::on_threads(options.jobs, parcels.size(), [&](std::size_t index) {
    if (has_given_up) {
      return;
    }
    const Parcel& parcel = parcels[index];
    try {
      const Outcome outcome = move_one(parcel);
      const std::lock_guard lock(mutex);
      record_outcome(parcel, outcome, movement);
      ++settled;
      failures_in_a_row = outcome.fate == Fate::Moved ? 0 : failures_in_a_row;
    } catch (const FormatError& error) {
      const std::lock_guard lock(mutex);
      movement.damaged.push_back({parcel.key, parcel.path(), error.what()});
      ++settled;
    } catch (const std::runtime_error& error) {
      const std::lock_guard lock(mutex);
      movement.errors.emplace_back(error.what());
      if (++failures_in_a_row >= failures_to_give_up) {
        has_given_up = true;
      }
    }
    progress(1);
  });

  movement.left += parcels.size() - settled;
  std::ranges::sort(movement.moved);
  std::ranges::sort(movement.damaged, {}, &DamagedEntry::key);
  admin::drop_repeats(movement.errors);
}

} // namespace syclcache::transfer
