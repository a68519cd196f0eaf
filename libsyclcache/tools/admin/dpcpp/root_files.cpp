#include "admin/dpcpp/root_files.hpp"

#include "admin/dpcpp/folder.hpp"
#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/item_files.hpp"
#include "admin/dpcpp/lock.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <atomic>
#include <boost/filesystem/path.hpp>
#include <system_error>
#include <thread>

namespace syclcache::admin::dpcpp {
namespace {

constexpr const char* size_file = "cache_size.txt";
constexpr const char* size_lock = "cache_size.txt.lock";

struct ByteTotals {
  std::uint64_t items = 0;
  std::uint64_t time_files = 0;
  /// If there are errors, the sums are too low.
  std::vector<std::string> errors;
};

ByteTotals count_bytes(const os::Directory& root) {
  std::atomic<std::uint64_t> items = 0;
  std::atomic<std::uint64_t> time_files = 0;
  const FolderWalk walk = walk_folders(root, EmptyFolders::Keep, [&](const ItemFolder& folder) {
    for (const auto& [number, slot] : folder.slots()) {
      // A writer adds its own item, once it has released the lock.
      if (!slot.has(FileRole::Lock) || is_stale(slot.files.at(FileRole::Lock))) {
        items += slot.item_size();
      }
      time_files += slot.size_of(FileRole::Time);
    }
    return false;
  });
  return {items, time_files, walk.errors};
}

/// Writes the size file under its lock. Programs spin while the lock is held, so it is held for the
/// write alone and not for the count. Returns false if the lock stays taken, or if `may_write`,
/// which is called under the lock, returns false.
template <class Condition>
bool write_total(const os::Directory& root, std::uint64_t total, Condition may_write) {
  constexpr std::chrono::seconds timeout{2};
  for (const os::Stopwatch waited; waited.elapsed() < timeout;
       std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (LockFile lock(root, size_lock); lock.is_held()) {
      if (!may_write()) {
        return false;
      }
      const auto old = root.status_of(size_file);
      const bool is_model = old && old->kind == os::FileKind::Regular;
      lock.commit(size_file, std::to_string(total), is_model ? *old : root.file().status());
      return true;
    }
  }
  return false;
}

void check_lock(const os::Directory& folder, const std::string& name, std::string_view effect,
                bool repair, RootReport& report) {
  const auto status = folder.status_of(name);
  if (!status || status->kind != os::FileKind::Regular) {
    return;
  }
  if (!is_stale(*status)) {
    report.notes.push_back(concat(folder.path_of(name), " is less than ", stale_age.count(),
                                  " minutes old, so a running program may hold it. If none does, ",
                                  "remove it: it ", effect, '.'));
    return;
  }
  report.problems.push_back({std::nullopt, folder.path_of(name), tree_problem::stale_lock,
                             concat("a stale lock ", effect)});
  if (repair && remove_if_stale(folder, name)) {
    report.problems.back().repair = Repair::Removed;
  }
}

/// Checks the marks whose names start with `prefix`. Releases of DPC++ differ in whether writers
/// wait for the name with ".lock" or without.
void check_marks(const os::Directory& folder, std::string_view prefix, bool repair,
                 RootReport& report) {
  const std::string name = concat(prefix, "eviction_in_progress");
  check_lock(folder, name, "makes programs that store an item spin for ever", repair, report);
  check_lock(folder, name + ".lock", "keeps DPC++ from evicting", repair, report);
}

/// DPC++ appends "_eviction_in_progress" to the root as it was given, so the mark lies beside the
/// root unless that ends in a slash.
std::string root_without_slash(const os::Directory& root) {
  const std::string whole = os::absolute_path(root.path());
  return whole.substr(0, whole.find_last_not_of('/') + 1);
}

bool has_mark_beside(const os::Directory& root) {
  const std::string mark = root_without_slash(root) + "_eviction_in_progress";
  return os::status_of(mark, os::Links::Refuse) || os::status_of(mark + ".lock", os::Links::Refuse);
}

void check_marks_beside(const os::Directory& root, bool repair, RootReport& report) {
  std::string whole = root_without_slash(root);
  // Boost would take "//cache" for the name of a host.
  while (whole.starts_with("//")) {
    whole.erase(0, 1);
  }
  const boost::filesystem::path path(whole);
  // We may not be allowed to open the parent, and seldom need to.
  if (path.has_parent_path() && has_mark_beside(root)) {
    if (const auto parent = os::Directory::open(path.parent_path().string())) {
      check_marks(*parent, path.filename().string() + '_', repair, report);
    }
  }
}

void check_size_lock(const os::Directory& root, bool repair, RootReport& report) {
  const auto lock = root.status_of(size_lock);
  // A program that found neither the file nor the lock free waits for the file from then on.
  const bool is_awaited = repair && lock && is_stale(*lock) && !root.status_of(size_file);
  check_lock(root, size_lock, "makes programs with SYCL_CACHE_MAX_SIZE spin for ever", repair,
             report);
  if (is_awaited) {
    write_total(root, count_bytes(root).items, [&] { return !root.status_of(size_file); });
  }
}

/// Compares the size file with the items once. Returns false if that has to be done again, because
/// a program got in the way.
bool compare_total(const os::Directory& root, bool repair, bool is_last, RootReport& report) {
  const auto state = [&root] {
    const auto status = root.status_of(size_file);
    return std::pair(read_number(root, size_file), status ? status->modified : os::Time());
  };
  const auto before = state();
  const auto is_unchanged = [&] { return state() == before; };
  const ByteTotals count = count_bytes(root);
  if (!count.errors.empty()) {
    report.errors.insert(report.errors.end(), count.errors.begin(), count.errors.end());
    return true;
  }
  // Where DPC++ counts afresh it includes the time files, which it leaves out when it adds.
  const std::optional<std::uint64_t> noted = before.first;
  if (noted && *noted >= count.items && *noted - count.items <= count.time_files) {
    return true;
  }
  Problem problem{std::nullopt, root.path_of(size_file), problem_kind::wrong_total,
                  concat(noted ? concat("it says ", *noted) : "it holds no number",
                         ", and the items have ", count.items, " bytes")};
  // On a tree that never rests, a total that lacks the latest stores is better than one that
  // still has all that we removed, and would set off an eviction.
  if (repair && write_total(root, count.items, [&] { return is_last || is_unchanged(); })) {
    problem.repair = Repair::Mended;
  } else if (!is_unchanged()) {
    return false;
  }
  report.problems.push_back(std::move(problem));
  return true;
}

/// Returns whether the size file is DPC++'s, judging by its content and its neighbours. Anybody
/// might give a file that name, and a repair overwrites it. A full disk leaves DPC++'s empty.
bool has_lone_size_file(const os::Directory& root) {
  const auto belongs = [](const std::string& name) {
    return name == size_file || name == "syclcache" || is_tree_folder_name(name) ||
           name.find("eviction_in_progress") != std::string::npos;
  };
  const auto status = root.status_of(size_file);
  return status && status->kind == os::FileKind::Regular &&
         std::ranges::all_of(root.names(), belongs) &&
         (status->size == 0 || read_number(root, size_file));
}

template <class Work>
void noting_errors(RootReport& report, Work work) {
  try {
    work();
  } catch (const std::system_error& error) {
    report.errors.emplace_back(error.what());
  }
}

} // namespace

bool has_size_file(const os::Directory& root) {
  const auto status = root.status_of(size_file);
  return status && status->kind == os::FileKind::Regular;
}

bool has_root_files(const os::Directory& root) {
  return root.status_of(size_lock) || has_mark_beside(root) || has_lone_size_file(root);
}

void check_root_locks(const os::Directory& root, bool repair, RootReport& report) {
  noting_errors(report, [&] { check_size_lock(root, repair, report); });
  noting_errors(report, [&] { check_marks(root, "", repair, report); });
  noting_errors(report, [&] { check_marks(root, "_", repair, report); });
  noting_errors(report, [&] { check_marks_beside(root, repair, report); });
}

void check_size_file_is_number(const os::Directory& root, RootReport& report) {
  noting_errors(report, [&] {
    // A program empties the file for a moment, under the lock.
    if (has_size_file(root) && !read_number(root, size_file) && !root.status_of(size_lock) &&
        !read_number(root, size_file)) {
      report.problems.push_back(
          {std::nullopt, root.path_of(size_file), problem_kind::wrong_total,
           "it holds no number, which makes programs with SYCL_CACHE_MAX_SIZE fail"});
    }
  });
}

void check_size_file(const os::Directory& root, bool repair, RootReport& report) {
  // Without the file we must not even take its lock: a program that meets the lock then waits for
  // the file to appear.
  noting_errors(report, [&] {
    constexpr int attempts = 3;
    for (int attempt = 1; has_size_file(root); ++attempt) {
      if (compare_total(root, repair, attempt == attempts, report)) {
        return;
      }
      if (attempt == attempts) {
        report.notes.push_back(concat(root.path_of(size_file),
                                      " was not checked, because programs keep changing it."));
        return;
      }
    }
  });
}

} // namespace syclcache::admin::dpcpp
