#pragma once

#include "admin/dpcpp/folder.hpp"
#include "admin/findings.hpp"

#include <map>
#include <set>

// This header plans and applies the changes to one folder of DPC++'s cache after which DPC++ finds
// in it only sound items (entries), once each, numbered from 0 without a gap. Only apply_plan()
// writes.
namespace syclcache::admin::dpcpp {

/// RepairGoal holds the caller's wishes for the plan of one folder.
struct RepairGoal {
  /// These items are to be removed even if they are sound.
  std::set<std::uint32_t> to_remove;
  /// Unless this is set, items are read only where the plan would let DPC++ see one that was hidden
  /// from it.
  bool checks_all = false;
  /// This says that the cache is from a DPC++ that gives each item a time file, which notes its
  /// last use.
  bool expects_times = false;
};

/// RepairPlan lists the changes to one folder.
struct RepairPlan {
  /// These slots are to be emptied, of an item or of the files that one has left behind.
  std::set<std::uint32_t> vacated;
  /// This maps an item's number to its new one, which is lower and is free by then.
  std::map<std::uint32_t, std::uint32_t> moves;
  /// These items, by their present numbers, are to get a time file.
  std::set<std::uint32_t> untimed;
  std::vector<std::string> stale_locks;

  /// Each problem says how the plan repairs it.
  std::vector<Problem> problems;
  /// This counts the time files of items that are gone.
  std::uint64_t leaked_times = 0;

  bool is_empty() const {
    return vacated.empty() && moves.empty() && untimed.empty() && stale_locks.empty();
  }
};

/// Returns whether the listing shows a lock that a running program may hold. No plan may be made
/// for such a folder.
bool is_in_use(const ItemFolder& folder);

RepairPlan make_plan(const ItemFolder& folder, const RepairGoal& goal);

/// Applies the plan under DPC++'s own locks. Stops and returns false if a program holds one of
/// them, or has changed an item since the folder was listed.
bool apply_plan(const ItemFolder& folder, const RepairPlan& plan);

/// Returns whether the folder's items are still as listed, and no program is at work on one. If
/// not, what looked like damage may have been a write or an eviction in progress.
bool is_as_listed(const ItemFolder& folder);

} // namespace syclcache::admin::dpcpp
