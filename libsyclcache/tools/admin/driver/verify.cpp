#include "admin/driver/verify.hpp"

#include "admin/driver/folders.hpp"
#include "admin/driver/item.hpp"
#include "admin/driver/removal.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace syclcache::admin::driver {
namespace {

/// Reading takes long, so it is done without the lock, which would stall every program's build.
Verification check_every_item(const os::Directory& root, const Catalog::ProgressSink& progress) {
  Verification result;
  std::mutex mutex;
  result.errors = walk_items(root, [&](const os::Directory&, std::span<const StoredEntry> items) {
    for (const StoredEntry& item : items) {
      const auto described = describe_item(root, item);
      progress(1);
      const std::lock_guard lock(mutex);
      result.checked += described ? 1 : 0;
      if (described && !described->summary) {
        result.problems.push_back(
            {item.key, described->path,
             described->unreadable ? problem_kind::unreadable : problem_kind::damaged,
             described->problem});
      }
    }
  });
  return result;
}

void settle_under_lock(const os::Directory& root, bool repair, Verification& result) {
  std::set<Digest> damaged;
  for (const Problem& problem : result.problems) {
    if (repair && !problem.is_unreadable()) {
      damaged.insert(*problem.key);
    }
  }
  // It may have been evicted and built again since it was read.
  const auto is_damaged = [&](const StoredEntry& item) {
    const auto described = damaged.contains(item.key) ? describe_item(root, item) : std::nullopt;
    return described && !described->summary && !described->unreadable;
  };
  const auto total = LockedTotal::take(root, repair ? os::Access::ReadWrite : os::Access::Read);
  const std::uint64_t recorded = total ? total->read() : 0;
  const Pruning swept = sweep(root, total, is_damaged, !repair);
  result.litter = swept.litter;
  result.errors.insert(result.errors.end(), swept.errors.begin(), swept.errors.end());

  for (Problem& problem : result.problems) {
    if (damaged.contains(*problem.key) && !is_damaged({*problem.key})) {
      problem.repair = Repair::Removed;
    }
  }
  const std::uint64_t actual = swept.freed + swept.remaining_size;
  if (total && swept.errors.empty() && recorded != actual) {
    result.problems.push_back(
        {.path = total->path(),
         .kind = problem_kind::wrong_total,
         .text = concat("it says ", recorded, " bytes, but the entries have ", actual),
         .repair = repair ? Repair::Mended : Repair::None});
  }
}

} // namespace

Verification verify_items(const os::Directory& root, bool repair,
                          const Catalog::ProgressSink& progress) {
  Verification result = check_every_item(root, progress);
  try {
    settle_under_lock(root, repair, result);
  } catch (const std::runtime_error& error) {
    result.errors.emplace_back(error.what());
  }
  result.notes.emplace_back("The driver's format has no checksum, so a flipped bit can pass.");
  return result;
}

} // namespace syclcache::admin::driver
