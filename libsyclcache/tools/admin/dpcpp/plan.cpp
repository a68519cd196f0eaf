#include "admin/dpcpp/plan.hpp"

#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/lock.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::admin::dpcpp {
namespace {

class Planner {
public:
  Planner(const Folder& folder, const PlanGoal& goal) : folder_(folder), goal_(goal) {}

  Plan run() {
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
  void sort_slot(std::uint32_t number, const Slot& slot) {
    if (slot.has(Part::Lock)) {
      note_stale(number, Part::Lock,
                 "a stale lock hides its item, and makes an eviction spin for ever");
    }
    if (slot.has(Part::TimeLock)) {
      note_stale(number, Part::TimeLock, "a stale lock keeps its item's uses from being noted");
    }
    if (slot.has_item() && !goal_.doomed.contains(number)) {
      kept_.insert(number);
    } else if (slot.has_item() || slot.has(Part::Time)) {
      plan_.vacated.insert(number);
      plan_.leaked_times += slot.has_item() ? 0 : 1;
    }
  }

  void note_stale(std::uint32_t number, Part part, std::string text) {
    plan_.stale_locks.push_back(folder_.name_of(number, part));
    plan_.problems.push_back({std::nullopt, folder_.path_of(number, part), tree_problem::stale_lock,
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

  /// Doomed items too, since their keys decide whether another may take their number.
  void inspect_items() {
    std::map<Digest, std::uint32_t> first_copies;
    for (const auto& [number, slot] : folder_.slots()) {
      if (!slot.has_item()) {
        continue;
      }
      Inspection item = inspect_item(folder_, number);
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
      const Slot& slot = folder_.slots().at(number);
      if (!slot.has(Part::Time) && slot.has(Part::Binary)) {
        plan_.untimed.insert(number);
        note(number, tree_problem::missing_time, "it has no time file, so DPC++ never evicts it",
             Repair::Mended);
      }
    }
  }

  const Folder& folder_;
  const PlanGoal& goal_;
  Plan plan_;
  std::set<std::uint32_t> kept_;
  std::set<Digest> keys_;
  std::set<std::uint32_t> unreadable_;
};

} // namespace

bool is_in_use(const Folder& folder) {
  return std::ranges::any_of(folder.slots(), [](const auto& numbered) {
    return std::ranges::any_of(numbered.second.files, [](const auto& file) {
      return (file.first == Part::Lock || file.first == Part::TimeLock) && !is_stale(file.second);
    });
  });
}

Plan make_plan(const Folder& folder, const PlanGoal& goal) {
  return Planner(folder, goal).run();
}

} // namespace syclcache::admin::dpcpp
