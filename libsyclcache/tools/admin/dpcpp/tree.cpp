#include "admin/dpcpp/tree.hpp"

#include "admin/dpcpp/folder.hpp"
#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/lock.hpp"
#include "admin/dpcpp/repair.hpp"
#include "admin/dpcpp/root_files.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

// This file lists, checks and prunes the whole of DPC++'s cache, folder by folder, while programs
// go on using it.
namespace syclcache::admin::dpcpp {
namespace {

using Slots = std::map<std::uint32_t, ItemSlot>;

template <class T>
void take_all(std::vector<T>& all, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(all));
}

/// Makes a plan, and applies it if `writes` is set. Returns nothing if programs keep the folder
/// busy. Afterwards the folder's listing is the one from which the last plan was made.
template <class MakeGoal>
std::optional<RepairPlan> repair_folder(ItemFolder& folder, bool writes, MakeGoal make_goal) {
  // A store takes about a millisecond.
  constexpr int attempts = 4;
  constexpr std::chrono::milliseconds pause{20};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) {
      std::this_thread::sleep_for(pause);
      folder.list_again();
    }
    if (folder.has_irregular_file()) {
      throw std::runtime_error(concat(folder.directory().path(), " was left alone: a link or a ",
                                      "folder in it has the name of one of DPC++'s files"));
    }
    if (is_in_use(folder)) {
      continue;
    }
    RepairPlan plan = make_plan(folder, make_goal());
    const bool has_found_nothing = plan.is_empty() && plan.problems.empty();
    if (has_found_nothing || (is_as_listed(folder) && (!writes || apply_plan(folder, plan)))) {
      return plan;
    }
  }
  return std::nullopt;
}

/// Repairs the folder once more. A program that met one of our locks has missed, and may have
/// stored its item under the next number, behind the gap that we left.
void repair_late_writes(ItemFolder& folder) {
  folder.list_again();
  repair_folder(folder, true, [] { return RepairGoal(); });
}

bool is_emptied(const ItemFolder& folder, const RepairPlan& plan) {
  return !folder.has_foreign_files() &&
         std::ranges::none_of(folder.slots(), [&](const auto& numbered) {
           return numbered.second.has_item() && !plan.vacated.contains(numbered.first);
         });
}

bool has_time_files(const os::Directory& root) {
  std::atomic<bool> found = false;
  walk_folders(root, EmptyFolders::Keep, [&](const ItemFolder& folder) {
    if (std::ranges::any_of(folder.slots(), [](const auto& numbered) {
          return numbered.second.has(FileRole::Time);
        })) {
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

/// RemovalSet remembers which items of a folder passed the test for removal, so that each is tested
/// once although the folder may be listed several times.
class RemovalSet {
public:
  RemovalSet(const ItemFolder& folder, const Catalog::EntryTest& should_remove) {
    for (const auto& [number, slot] : folder.slots()) {
      if (slot.has_item() && should_remove(folder.entry_of(number))) {
        chosen_.emplace(number, slot);
      }
    }
  }

  bool is_empty() const { return chosen_.empty(); }

  /// Returns their numbers, except where another item has been written under the same number since.
  std::set<std::uint32_t> numbers_in(const ItemFolder& folder) const {
    std::set<std::uint32_t> numbers;
    for (const auto& [number, slot] : folder.slots()) {
      if (chosen_.contains(number) && chosen_.at(number).has_same_item(slot)) {
        numbers.insert(number);
      }
    }
    return numbers;
  }

private:
  Slots chosen_;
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

Verification verify_tree(const os::Directory& root, bool repair,
                         const Catalog::ProgressSink& progress) {
  const EmptyFolders empty_folders = prepare(repair);
  RootReport report;
  // These come first, since programs may be spinning on them. So does a total that is wrong, to
  // tell it from one that the repair makes so.
  check_root_locks(root, repair, report);
  check_size_file(root, repair, report);

  const RepairGoal goal{.checks_all = true,
                        .expects_times = has_size_file(root) || has_time_files(root)};
  Verification result;
  std::uint64_t busy = 0;
  std::mutex mutex;
  FolderWalk walk = walk_folders(root, empty_folders, [&](ItemFolder& folder) {
    std::optional<RepairPlan> plan =
        repair_folder(folder, repair, [&] { return RepairGoal(goal); });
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
      repair_late_writes(folder);
    }
    return is_empty;
  });
  if (repair) {
    RootReport afterwards;
    check_size_file(root, true, afterwards);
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

Pruning prune_tree(const os::Directory& root, const Catalog::EntryTest& should_remove,
                   bool dry_run) {
  const EmptyFolders empty_folders = prepare(!dry_run);
  RootReport report;
  check_root_locks(root, !dry_run, report);
  Pruning result{.litter = report.problems.size()};
  std::uint64_t busy = 0;
  std::mutex mutex;
  FolderWalk walk = walk_folders(root, empty_folders, [&](ItemFolder& folder) {
    const RemovalSet removals(folder, should_remove);
    std::optional<RepairPlan> plan;
    const auto count = [&] {
      const std::scoped_lock lock(mutex);
      count_items(folder.slots(), plan ? plan->vacated : std::set<std::uint32_t>(), result);
      result.litter += plan ? plan->leaked_times + plan->stale_locks.size() : 0;
    };
    try {
      plan =
          repair_folder(folder, !dry_run, [&] { return RepairGoal{removals.numbers_in(folder)}; });
    } catch (const std::runtime_error&) {
      count();
      throw;
    }
    count();
    if (!plan) {
      const std::scoped_lock lock(mutex);
      busy += removals.is_empty() ? 0 : 1;
      return false;
    }
    const bool is_empty = is_emptied(folder, *plan);
    if (!dry_run && !plan->is_empty()) {
      repair_late_writes(folder);
    }
    return is_empty;
  });
  if (!dry_run) {
    check_size_file(root, true, report);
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

class DpcppCatalog final : public Catalog {
public:
  explicit DpcppCatalog(std::string root)
      : root_(std::move(root)), directory_(os::Directory::open(root_)) {}

  Layout layout() const override { return Layout::Dpcpp; }
  const std::string& root() const override { return root_; }

  std::vector<std::string> scan(const Visitor& visit) override {
    if (!directory_) {
      return {};
    }
    const auto show = [&](const ItemFolder& folder) {
      std::vector<StoredEntry> entries;
      for (const auto& [number, slot] : folder.slots()) {
        if (slot.has_item()) {
          entries.push_back(folder.entry_of(number));
          const std::scoped_lock lock(mutex_);
          locations_.try_emplace(entries.back().key,
                                 ItemLocation{join(folder.steps(), "/"), number});
        }
      }
      visit(entries);
      return false;
    };
    return walk_folders(*directory_, EmptyFolders::Keep, show).errors;
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    const std::optional<ItemLocation> location = location_of(entry.key);
    if (!location || !directory_) {
      return std::nullopt;
    }
    try {
      const auto folder = open_folder(*directory_, split(location->folder, "/"), location->number);
      return folder && folder->slots().at(location->number).has_item()
                 ? std::optional(describe_item(*folder, location->number))
                 : std::nullopt;
    } catch (const std::system_error& error) {
      return DescribedEntry{.file = entry,
                            .path = directory_->path_of(location->folder),
                            .layout = Layout::Dpcpp,
                            .problem = error.what(),
                            .unreadable = true};
    }
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return directory_ ? verify_tree(*directory_, repair, progress) : Verification();
  }

  Pruning remove(const EntryTest& should_remove, bool dry_run) override {
    return directory_ ? prune_tree(*directory_, should_remove, dry_run) : Pruning();
  }

private:
  struct ItemLocation {
    std::string folder;
    std::uint32_t number = 0;
  };

  std::optional<ItemLocation> location_of(const Digest& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = locations_.find(key);
    return found != locations_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::string root_;
  std::optional<os::Directory> directory_;
  mutable std::mutex mutex_;
  std::map<Digest, ItemLocation> locations_;
};

} // namespace

} // namespace syclcache::admin::dpcpp

namespace syclcache::admin {

bool is_dpcpp_tree(const std::string& root) {
  const auto directory = os::Directory::open(root);
  return directory && (dpcpp::has_root_files(*directory) || dpcpp::has_item_folder(*directory));
}

std::vector<Problem> find_dpcpp_hazards(const std::string& root) {
  dpcpp::RootReport report;
  if (is_dpcpp_tree(root)) {
    if (const auto directory = os::Directory::open(root)) {
      dpcpp::check_root_locks(*directory, false, report);
      dpcpp::check_size_file_is_number(*directory, report);
    }
  }
  if (report.problems.empty() && !report.errors.empty()) {
    throw std::runtime_error(report.errors.front());
  }
  return std::move(report.problems);
}

std::unique_ptr<Catalog> open_dpcpp_tree(const std::string& root) {
  try {
    return std::make_unique<dpcpp::DpcppCatalog>(root);
  } catch (const std::system_error& error) {
    throw UnusableRoot(concat(error.what(), ". Name a directory that you may read, with --dir."));
  }
}

} // namespace syclcache::admin
