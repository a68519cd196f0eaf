#pragma once

#include "admin/dpcpp/folder.hpp"
#include "admin/findings.hpp"

#include <map>
#include <set>

// What has to be done to a folder so that DPC++ finds in it sound items, once each, numbered from 0
// without a gap. Nothing here writes.
namespace syclcache::admin::dpcpp {

struct PlanGoal {
  /// Items to remove, however sound.
  std::set<std::uint32_t> doomed;
  /// Otherwise items are read only where the plan would show DPC++ one that was hidden from it.
  bool checks_all = false;
  /// Whether the tree is from a DPC++ that gives each item a time file.
  bool expects_times = false;
};

struct Plan {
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
bool is_in_use(const Folder& folder);

Plan make_plan(const Folder& folder, const PlanGoal& goal);

} // namespace syclcache::admin::dpcpp
