#pragma once

#include "admin/dpcpp/folder.hpp"
#include "admin/findings.hpp"

#include <map>
#include <set>

// What has to be done to a folder so that DPC++ finds in it sound items, once each, numbered from 0
// without a gap. Nothing here writes.
namespace syclcache::admin::dpcpp {

struct RepairGoal {
  /// Items to remove, however sound.
  std::set<std::uint32_t> to_remove;
  /// Otherwise items are read only where the plan would show DPC++ one that was hidden from it.
  bool checks_all = false;
  /// Whether the tree is from a DPC++ that gives each item a time file.
  bool expects_times = false;
};

struct RepairPlan {
  /// Slots to empty: of an item, or of what one has left behind.
  std::set<std::uint32_t> vacated;
  /// From and to, each to a lower number that is free by then.
  std::map<std::uint32_t, std::uint32_t> moves;
  /// Items to give a time file, by their present number.
  std::set<std::uint32_t> untimed;
  std::vector<std::string> stale_locks;

  /// Each says how the plan repairs it.
  std::vector<Problem> problems;
  /// The time files of items that are gone.
  std::uint64_t leaked_times = 0;

  bool is_empty() const {
    return vacated.empty() && moves.empty() && untimed.empty() && stale_locks.empty();
  }
};

/// Whether the listing shows a lock that a running program may hold. Such a folder gets no plan.
bool is_in_use(const ItemFolder& folder);

RepairPlan make_plan(const ItemFolder& folder, const RepairGoal& goal);

/// Does what the plan says under DPC++'s own locks. It stops, and returns false, where a program
/// holds one of them or has changed an item since the folder was listed.
bool apply_plan(const ItemFolder& folder, const RepairPlan& plan);

/// Whether the folder's items are still as listed, and no program is at work on one. If not, what
/// looked like damage may have been a write or an eviction in progress.
bool is_as_listed(const ItemFolder& folder);

} // namespace syclcache::admin::dpcpp
