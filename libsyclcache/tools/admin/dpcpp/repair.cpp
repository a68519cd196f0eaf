#include "admin/dpcpp/repair.hpp"

#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/lock.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

// Writers and evictions hold N.lock while they touch item N, and so do we. A reader only checks
// that the lock is absent before it opens N.src and then N.bin, so one may be anywhere in that
// sequence. A file that it has open stays whole, since we never write into one, and a file that it
// finds missing makes a miss. RepairPlanner::close_gaps() ensures that it cannot find another key's
// binary.
namespace syclcache::admin::dpcpp {
namespace {

class RepairPlanner {
public:
  RepairPlanner(const ItemFolder& folder, const RepairGoal& goal) : folder_(folder), goal_(goal) {}

  RepairPlan run() {
    for (const auto& [number, slot] : folder_.slots()) {
      sort_slot(number, slot);
    }
    // Neither a stale lock nor a gap lets DPC++ see an item, which may be one that makes it fail.
    const bool has_gap = !kept_.empty() && *kept_.rbegin() >= kept_.size();
    if (goal_.checks_all || has_gap || !plan_.stale_locks.empty()) {
      inspect_items();
      close_gaps();
    }
    if (goal_.expects_times && folder_.kind() == FolderKind::Programs) {
      find_untimed();
    }
    return std::move(plan_);
  }

private:
  void sort_slot(std::uint32_t number, const ItemSlot& slot) {
    if (slot.has(FileRole::Lock)) {
      note_stale(number, FileRole::Lock,
                 "a stale lock hides its item, and makes an eviction spin for ever");
    }
    if (slot.has(FileRole::TimeLock)) {
      note_stale(number, FileRole::TimeLock, "a stale lock keeps its item's uses from being noted");
    }
    if (slot.has_item() && !goal_.to_remove.contains(number)) {
      kept_.insert(number);
    } else if (slot.has_item() || slot.has(FileRole::Time)) {
      plan_.vacated.insert(number);
      plan_.leaked_times += slot.has_item() ? 0 : 1;
    }
  }

  void note_stale(std::uint32_t number, FileRole role, std::string text) {
    plan_.stale_locks.push_back(folder_.name_of(number, role));
    plan_.problems.push_back({std::nullopt, folder_.path_of(number, role), tree_problem::stale_lock,
                              std::move(text), Repair::Removed});
  }

  void note(std::uint32_t number, std::string_view kind, std::string text, Repair repair) {
    plan_.problems.push_back(
        {std::nullopt, path_of_item(folder_, number), kind, std::move(text), repair});
  }

  void discard(std::uint32_t number) {
    kept_.erase(number);
    plan_.vacated.insert(number);
  }

  /// Checks all items, including those to be removed, since their keys decide whether another item
  /// may take their number.
  void inspect_items() {
    std::map<Digest, std::uint32_t> first_copies;
    for (const auto& [number, slot] : folder_.slots()) {
      if (!slot.has_item()) {
        continue;
      }
      ItemCheck item = inspect_item(folder_, number);
      if (item.key) {
        keys_.insert(*item.key);
      }
      if (item.problem && item.problem->is_unreadable()) {
        unreadable_.insert(number);
      }
      if (!kept_.contains(number)) {
        continue;
      }
      if (item.problem) {
        if (!item.problem->is_unreadable()) {
          item.problem->repair = Repair::Removed;
          discard(number);
        }
        plan_.problems.push_back(std::move(*item.problem));
      } else if (const auto [first, is_new] =
                     first_copies.try_emplace(item.key.value_or(Digest()), number);
                 !is_new) {
        note(number, tree_problem::duplicate,
             concat("it repeats item ", first->second, ", so DPC++ never loads it"),
             Repair::Removed);
        discard(number);
      }
    }
  }

  /// A reader takes no lock. It compares N.src with its request and then opens N.bin by name, and
  /// any time may pass in between. No order of renames is safe from that: whatever is called N.bin
  /// by then is taken for the item that it compared. So a number may pass only to an item with the
  /// same key as any that a reader can have matched here. That holds for all sound items of a
  /// folder, unless two keys have the same four hashes. If they do, or if an item cannot be read
  /// and so may, nothing is moved, and what lies behind a gap goes.
  void close_gaps() {
    const bool may_move = keys_.size() <= 1 && unreadable_.empty();
    std::uint32_t next = 0;
    for (const std::uint32_t number : std::set(kept_)) {
      if (number == next) {
        ++next;
        continue;
      }
      // A gap of our making must not outlast this plan, which alone knows what was there.
      const bool stays =
          unreadable_.contains(number) || (!unreadable_.empty() && plan_.vacated.empty());
      const Repair otherwise = stays ? Repair::None : Repair::Removed;
      const Repair repair = may_move ? Repair::Mended : otherwise;
      if (const auto missing = first_missing_number(); missing < number) {
        note(number, tree_problem::gap,
             concat("DPC++ cannot see it, because there is no item ", missing), repair);
      }
      if (repair == Repair::Mended) {
        plan_.moves.emplace(number, next++);
      } else if (repair == Repair::Removed) {
        discard(number);
      }
    }
  }

  std::uint32_t first_missing_number() const {
    std::uint32_t next = 0;
    for (const auto& [number, slot] : folder_.slots()) {
      if (number != next || !slot.has_item()) {
        break;
      }
      ++next;
    }
    return next;
  }

  void find_untimed() {
    for (const std::uint32_t number : kept_) {
      const ItemSlot& slot = folder_.slots().at(number);
      if (!slot.has(FileRole::Time) && slot.has(FileRole::Binary)) {
        plan_.untimed.insert(number);
        note(number, tree_problem::missing_time, "it has no time file, so DPC++ never evicts it",
             Repair::Mended);
      }
    }
  }

  const ItemFolder& folder_;
  const RepairGoal& goal_;
  RepairPlan plan_;
  std::set<std::uint32_t> kept_;
  std::set<Digest> keys_;
  std::set<std::uint32_t> unreadable_;
};

ItemSlot listed_slot(const ItemFolder& folder, std::uint32_t number) {
  const auto found = folder.slots().find(number);
  return found != folder.slots().end() ? found->second : ItemSlot();
}

/// Empties one slot under its lock. Slots are locked one at a time, because each lock takes a
/// descriptor, and a truncated binary makes DPC++ fill a folder with thousands of items.
bool vacate(const ItemFolder& folder, std::uint32_t number) {
  LockFile lock(folder.directory(), folder.name_of(number, FileRole::Lock));
  if (!lock.is_held() || !folder.look_at(number).has_same_item(listed_slot(folder, number))) {
    return false;
  }
  // The .src goes first, so that no further reader sets out for the binary. The .bin goes last: a
  // writer takes a number that has none, and must not meet another item's .src there.
  for (const FileRole role : {FileRole::Source, FileRole::Time, FileRole::Binary}) {
    folder.directory().remove_file(folder.name_of(number, role));
  }
  lock.release();
  return true;
}

bool renumber(const ItemFolder& folder, std::uint32_t from, std::uint32_t to) {
  LockFile from_lock(folder.directory(), folder.name_of(from, FileRole::Lock));
  LockFile to_lock(folder.directory(), folder.name_of(to, FileRole::Lock));
  // A writer may have taken the free number since the listing.
  const ItemSlot slot = folder.look_at(from);
  if (!from_lock.is_held() || !to_lock.is_held() || folder.look_at(to).has_item() ||
      !slot.has_same_item(listed_slot(folder, from))) {
    return false;
  }
  // In a writer's order. If we are killed halfway, two halves are left, and neither can hit.
  const auto move = [&folder](FileRole role, std::uint32_t source, std::uint32_t destination) {
    folder.directory().rename(folder.name_of(source, role), folder.name_of(destination, role));
  };
  std::vector<FileRole> moved;
  try {
    for (const FileRole role : {FileRole::Binary, FileRole::Source, FileRole::Time}) {
      if (slot.has(role)) {
        move(role, from, to);
        moved.push_back(role);
      }
    }
  } catch (const std::system_error&) {
    // The next repair would remove both halves of a sound item.
    std::for_each(moved.rbegin(), moved.rend(), [&](FileRole role) { move(role, to, from); });
    throw;
  }
  to_lock.release();
  from_lock.release();
  return true;
}

/// Gives the item a time file, by which it was last used when it was written.
bool write_time(const ItemFolder& folder, std::uint32_t number) {
  LockFile lock(folder.directory(), folder.name_of(number, FileRole::TimeLock));
  if (lock.is_held() && !folder.look_at(number).has(FileRole::Time)) {
    const os::FileStatus& binary = folder.slots().at(number).files.at(FileRole::Binary);
    lock.commit(folder.name_of(number, FileRole::Time),
                std::to_string(binary.modified.time_since_epoch().count()), binary);
    return true;
  }
  return lock.is_held();
}

} // namespace

bool is_in_use(const ItemFolder& folder) {
  return std::ranges::any_of(folder.slots(), [](const auto& numbered) {
    return std::ranges::any_of(numbered.second.files, [](const auto& file) {
      return (file.first == FileRole::Lock || file.first == FileRole::TimeLock) &&
             !is_stale(file.second);
    });
  });
}

RepairPlan make_plan(const ItemFolder& folder, const RepairGoal& goal) {
  return RepairPlanner(folder, goal).run();
}

bool apply_plan(const ItemFolder& folder, const RepairPlan& plan) {
  // An interruption waits for the end of the step, and leaves at worst a gap.
  return std::ranges::all_of(
             plan.stale_locks,
             [&](const std::string& name) { return remove_if_stale(folder.directory(), name); }) &&
         std::ranges::all_of(plan.untimed,
                             [&](std::uint32_t number) { return write_time(folder, number); }) &&
         // From the top, so that readers find the items below for as long as possible.
         std::all_of(plan.vacated.rbegin(), plan.vacated.rend(),
                     [&](std::uint32_t number) { return vacate(folder, number); }) &&
         std::ranges::all_of(plan.moves, [&](const auto& move) {
           return renumber(folder, move.first, move.second);
         });
}

bool is_as_listed(const ItemFolder& folder) {
  return std::ranges::all_of(folder.slots(), [&](const auto& numbered) {
    const ItemSlot now = folder.look_at(numbered.first);
    return (!now.has(FileRole::Lock) || is_stale(now.files.at(FileRole::Lock))) &&
           now.has_same_item(numbered.second) &&
           now.has(FileRole::Time) == numbered.second.has(FileRole::Time);
  });
}

} // namespace syclcache::admin::dpcpp
