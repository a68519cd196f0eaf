#include "admin/dpcpp/upkeep.hpp"

#include "admin/dpcpp/folder_walk.hpp"
#include "admin/dpcpp/lock.hpp"
#include "admin/dpcpp/root_files.hpp"
#include "admin/dpcpp/surgery.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace syclcache::admin::dpcpp {
namespace {

using Slots = std::map<std::uint32_t, Slot>;

template <class T>
void take_all(std::vector<T>& all, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(all));
}

/// Makes a plan and, with `writes`, carries it out. Nothing if programs keep the folder busy. The
/// folder's listing is then the one that the last plan was made from.
template <class MakeGoal>
std::optional<Plan> settle(Folder& folder, bool writes, MakeGoal make_goal) {
  // A store takes about a millisecond.
  constexpr int attempts = 4;
  constexpr std::chrono::milliseconds pause{20};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) {
      std::this_thread::sleep_for(pause);
      folder.list_again();
    }
    if (folder.has_impostor()) {
      throw std::runtime_error(concat(folder.directory().path(), " was left alone: a link or a ",
                                      "folder in it has the name of one of DPC++'s files"));
    }
    if (is_in_use(folder)) {
      continue;
    }
    Plan plan = make_plan(folder, make_goal());
    const bool has_found_nothing = plan.is_empty() && plan.problems.empty();
    if (has_found_nothing || (is_as_listed(folder) && (!writes || carry_out(folder, plan)))) {
      return plan;
    }
  }
  return std::nullopt;
}

/// A program that met one of our locks has missed, and may have stored its item under the next
/// number, behind the gap that we left.
void settle_latecomers(Folder& folder) {
  folder.list_again();
  settle(folder, true, [] { return PlanGoal(); });
}

bool is_emptied(const Folder& folder, const Plan& plan) {
  return !folder.has_strangers() && std::ranges::none_of(folder.slots(), [&](const auto& numbered) {
    return numbered.second.has_item() && !plan.vacated.contains(numbered.first);
  });
}

bool has_time_files(const os::Directory& root) {
  std::atomic<bool> found = false;
  walk_folders(root, EmptyFolders::Keep, [&](const Folder& folder) {
    if (std::ranges::any_of(folder.slots(),
                            [](const auto& numbered) { return numbered.second.has(Part::Time); })) {
      found = true;
    }
    return false;
  });
  return found;
}

void note_busy_folders(std::uint64_t count, std::vector<std::string>& notes) {
  if (count > 0) {
    notes.push_back(concat(count, count == 1 ? " folder was" : " folders were",
                           " left alone, because a running program may hold a lock there. A lock ",
                           "counts as stale after ", stale_age.count(), " minutes."));
  }
}

EmptyFolders prepare(bool writes) {
  if (writes) {
    defer_signals_for_cleanup();
  }
  return writes ? EmptyFolders::Remove : EmptyFolders::Keep;
}

/// Asks about each item once, although its folder may be listed several times.
class Verdicts {
public:
  Verdicts(const Folder& folder, const Catalog::EntryTest& is_doomed) {
    for (const auto& [number, slot] : folder.slots()) {
      if (slot.has_item() && is_doomed(folder.entry_of(number))) {
        doomed_.emplace(number, slot);
      }
    }
  }

  bool is_empty() const { return doomed_.empty(); }

  /// Without an item that has been written since, under the same number.
  std::set<std::uint32_t> doomed_in(const Folder& folder) const {
    std::set<std::uint32_t> numbers;
    for (const auto& [number, slot] : folder.slots()) {
      if (doomed_.contains(number) && doomed_.at(number).has_same_item(slot)) {
        numbers.insert(number);
      }
    }
    return numbers;
  }

private:
  Slots doomed_;
};

void count_items(const Slots& slots, const std::set<std::uint32_t>& vacated, Pruning& result) {
  for (const auto& [number, slot] : slots) {
    if (slot.has_item()) {
      const bool is_gone = vacated.contains(number);
      ++(is_gone ? result.removed : result.remaining);
      (is_gone ? result.freed : result.remaining_size) += slot.item_size();
    }
  }
}

} // namespace

Verification verify_tree(const os::Directory& root, bool repair,
                         const Catalog::ProgressSink& progress) {
  const EmptyFolders empty_folders = prepare(repair);
  RootReport report;
  // These come first, since programs may be spinning on them. So does a total that is wrong, to
  // tell it from one that the repair makes so.
  tend_root_locks(root, repair, report);
  tend_size_file(root, repair, report);

  const PlanGoal goal{.checks_all = true,
                      .expects_times = has_size_file(root) || has_time_files(root)};
  Verification result;
  std::uint64_t busy = 0;
  std::mutex mutex;
  FolderWalk walk = walk_folders(root, empty_folders, [&](Folder& folder) {
    std::optional<Plan> plan = settle(folder, repair, [&] { return PlanGoal(goal); });
    const auto items = static_cast<std::uint64_t>(std::ranges::count_if(
        folder.slots(), [](const auto& numbered) { return numbered.second.has_item(); }));
    progress(items);
    {
      const std::scoped_lock lock(mutex);
      if (!plan) {
        ++busy;
        return false;
      }
      result.checked += items;
      result.litter += plan->leaked_times;
      for (Problem& problem : plan->problems) {
        problem.repair = repair ? problem.repair : Repair::None;
        result.problems.push_back(std::move(problem));
      }
    }
    // What only a repair would empty is not leaked yet.
    const bool is_empty = is_emptied(folder, *plan) && (repair || items == 0);
    if (repair && !plan->is_empty()) {
      settle_latecomers(folder);
    }
    return is_empty;
  });
  if (repair) {
    RootReport afterwards;
    tend_size_file(root, true, afterwards);
    take_all(report.errors, std::move(afterwards.errors));
  }

  result.litter += walk.empty_folders;
  take_all(result.problems, std::move(report.problems));
  result.notes = std::move(report.notes);
  note_busy_folders(busy, result.notes);
  result.notes.emplace_back(
      "DPC++'s format has no checksum, so a flipped bit inside a binary can pass this check.");
  result.errors = std::move(walk.errors);
  take_all(result.errors, std::move(report.errors));
  return result;
}

Pruning prune_tree(const os::Directory& root, const Catalog::EntryTest& is_doomed, bool dry_run) {
  const EmptyFolders empty_folders = prepare(!dry_run);
  RootReport report;
  tend_root_locks(root, !dry_run, report);
  Pruning result{.litter = report.problems.size()};
  std::uint64_t busy = 0;
  std::mutex mutex;
  FolderWalk walk = walk_folders(root, empty_folders, [&](Folder& folder) {
    const Verdicts verdicts(folder, is_doomed);
    std::optional<Plan> plan;
    const auto count = [&] {
      const std::scoped_lock lock(mutex);
      count_items(folder.slots(), plan ? plan->vacated : std::set<std::uint32_t>(), result);
      result.litter += plan ? plan->leaked_times + plan->stale_locks.size() : 0;
    };
    try {
      plan = settle(folder, !dry_run, [&] { return PlanGoal{verdicts.doomed_in(folder)}; });
    } catch (const std::runtime_error&) {
      count();
      throw;
    }
    count();
    if (!plan) {
      const std::scoped_lock lock(mutex);
      busy += verdicts.is_empty() ? 0 : 1;
      return false;
    }
    const bool is_empty = is_emptied(folder, *plan);
    if (!dry_run && !plan->is_empty()) {
      settle_latecomers(folder);
    }
    return is_empty;
  });
  if (!dry_run) {
    tend_size_file(root, true, report);
    if (std::ranges::any_of(report.problems, [](const Problem& problem) {
          return problem.kind == problem_kind::wrong_total && problem.repair == Repair::None;
        })) {
      report.notes.emplace_back("The total in cache_size.txt stays wrong, because it is locked.");
    }
  }

  result.notes = std::move(report.notes);
  note_busy_folders(busy, result.notes);
  result.errors = std::move(walk.errors);
  take_all(result.errors, std::move(report.errors));
  return result;
}

} // namespace syclcache::admin::dpcpp
