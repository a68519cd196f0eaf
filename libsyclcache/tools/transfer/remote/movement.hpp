#pragma once

#include "admin/catalog.hpp"

// What pushing and pulling share: many entries moving at once, and the account of how each fared.
namespace syclcache::transfer {

struct MovementOptions {
  /// How many entries are under way at a time.
  std::size_t jobs = 8;
  bool is_dry_run = false;
  admin::StageWatcher watcher;
};

enum class Fate {
  /// In a dry run, it would be.
  Moved,
  /// The other side has it.
  Present,
  /// It is no longer where it was listed.
  Vanished,
  /// The size limit leaves no room for it.
  NoRoom,
  /// Inputs::Drop rules it out.
  Withheld,
};

struct Outcome {
  Fate fate;
  std::uint64_t size = 0;
};

/// An entry that is to move.
struct Parcel {
  Digest key;
  /// It must outlive the parcel.
  const std::string* group = nullptr;
  std::uint64_t size = 0;
  os::Time modified;

  /// On the server, relative to the remote's URL.
  std::string path() const;
};

struct DamagedEntry {
  Digest key;
  /// As in Parcel.
  std::string path;
  std::string problem;
};

struct Movement {
  /// Sorted, as is `damaged`.
  std::vector<Digest> moved;
  std::uint64_t size = 0;
  std::uint64_t present = 0;
  std::uint64_t vanished = 0;
  std::uint64_t no_room = 0;
  std::uint64_t withheld = 0;
  /// Where it came from.
  std::vector<DamagedEntry> damaged;
  /// Those that failed, or that were not tried after the work had been given up.
  std::uint64_t left = 0;
  /// Each once, however many entries it befell.
  std::vector<std::string> errors;
};

/// Calls `move_one` on several threads, and adds the outcomes to `movement`. A FormatError means
/// that the entry is damaged. Other errors are recorded, and a few in a row end the work.
void move_all(std::span<const Parcel> parcels, std::string_view stage,
              const MovementOptions& options, Movement& movement,
              const std::function<Outcome(const Parcel&)>& move_one);

} // namespace syclcache::transfer
