#include "admin/driver/tree.hpp"

#include "admin/driver/items.hpp"
#include "os/bytes.hpp"
#include "os/directory.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>

#include <sys/file.h>

// This file prunes and checks the driver's cache under the driver's own lock, and keeps its
// recorded total right.
namespace syclcache::admin::driver {
namespace {

/// LockedTotal holds the lock on `config.file`, which has the sum of the items' sizes as a 64-bit
/// integer. The driver holds flock(2) on that file for the whole of each write and eviction. It
/// counts the items again only if the file is missing. So we never create the file, and it keeps
/// its owner.
class LockedTotal {
public:
  /// Waits for the lock, which keeps writers waiting until the result is destroyed. Returns nothing
  /// if there is no such file. Throws std::runtime_error if the lock stays taken, or if the file is
  /// not the driver's.
  static std::optional<LockedTotal> take(const os::Directory& root, os::Access access);

  const std::string& path() const { return file_.path(); }

  /// Returns the total as the driver would read it.
  std::uint64_t read() const;
  void write(std::uint64_t total) const;

private:
  explicit LockedTotal(os::File file) : file_(std::move(file)) {}

  os::File file_;
};

using namespace std::chrono_literals;

/// The driver holds the lock for one write, or at worst for one walk of its cache. Whoever holds it
/// for longer is stopped, as in a debugger.
constexpr auto lock_timeout = 5s;

std::uint64_t total_in(const os::File& file) {
  std::string bytes(sizeof(std::uint64_t), '\0');
  file.read_at(bytes, 0);
  return ByteReader(bytes).read<std::uint64_t>();
}

/// Takes the driver's kind of lock. os::FileLock would not do, since its locks and those of
/// flock(2) do not see each other.
void wait_for_flock(const os::File& file, int kind) {
  const os::Stopwatch waited;
  while (::flock(file.descriptor(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) {
      os::throw_errno("lock", file.path());
    }
    if (waited.elapsed() >= lock_timeout) {
      throw std::runtime_error(concat("another process has kept ", file.path(), " locked for ",
                                      lock_timeout.count(),
                                      " s. Find it with lslocks, or try again later."));
    }
    std::this_thread::sleep_for(1ms);
  }
}

std::optional<LockedTotal> LockedTotal::take(const os::Directory& root, os::Access access) {
  const auto status = root.status_of(total_name);
  if (status && (status->kind != os::FileKind::Regular || status->size > sizeof(std::uint64_t))) {
    throw std::runtime_error(root.path_of(total_name) +
                             " is not the 8-byte file that the driver makes. Move it away.");
  }
  auto file = status ? root.open_file(total_name, access) : std::nullopt;
  if (!file) {
    return std::nullopt;
  }
  wait_for_flock(*file, access == os::Access::Read ? LOCK_SH : LOCK_EX);
  return LockedTotal(std::move(*file));
}

std::uint64_t LockedTotal::read() const {
  return total_in(file_);
}

void LockedTotal::write(std::uint64_t total) const {
  file_.write_at(bytes_of(total), 0);
  file_.flush();
}

/// Returns whether the folder has a `config.file` that could be the driver's. Takes no lock.
bool has_plausible_total(const os::Directory& root) {
  // Eight bytes of text make a larger number.
  constexpr std::uint64_t implausible = std::uint64_t{1} << 48;
  const auto status = root.status_of(total_name);
  if (!status || status->kind != os::FileKind::Regular || status->size != sizeof(std::uint64_t)) {
    return false;
  }
  const auto file = root.open_file(total_name, os::Access::Read);
  return file && total_in(*file) < implausible;
}

/// A temporary file must be this old to count as abandoned, because the lock shows that no writer
/// is at work only where all hosts share it.
constexpr std::chrono::hours abandoned_after{1};

bool is_abandoned_temporary(const os::Directory& root, const std::string& name) {
  const auto status = is_temporary_name(name) ? root.status_of(name) : std::nullopt;
  if (!status || status->kind != os::FileKind::Regular ||
      status->modified > os::now() - abandoned_after) {
    return false;
  }
  // "cl_cache.backup" has the same form.
  const auto file = root.open_file(name, os::Access::Read);
  return file && (status->size == 0 || starts_as_item(*file));
}

Pruning remove_batch(const os::Directory& folder, std::span<const StoredEntry> items,
                     const Catalog::EntryTest& should_remove, bool dry_run) {
  Pruning result;
  for (const StoredEntry& item : items) {
    try {
      if (should_remove(item)) {
        if (dry_run || folder.remove_file(item_name(item.key))) {
          ++result.removed;
          result.freed += item.size;
        }
        continue;
      }
    } catch (const std::system_error& error) {
      // The cause is the folder's, so one message will do.
      result.errors = {error.what()};
    }
    ++result.remaining;
    result.remaining_size += item.size;
  }
  return result;
}

bool keeps_every_item(const StoredEntry& /*item*/) {
  return false;
}

/// Removes the items that pass the test, abandoned temporary files and empty folders, and writes
/// the size of what is left to `total`, if there is one. A dry run writes nothing.
Pruning sweep(const os::Directory& root, const std::optional<LockedTotal>& total,
              const Catalog::EntryTest& should_remove, bool dry_run) {
  Pruning result;
  std::mutex mutex;
  const std::vector<std::string> unread =
      walk_items(root, [&](const os::Directory& folder, std::span<const StoredEntry> items) {
        const Pruning part = remove_batch(folder, items, should_remove, dry_run);
        const std::lock_guard lock(mutex);
        result += part;
      });
  result.errors.insert(result.errors.end(), unread.begin(), unread.end());
  try {
    if (total && !dry_run) {
      // What could not be counted is still there. A total that is too low wraps round when the
      // driver evicts.
      const std::uint64_t recorded = total->read();
      const std::uint64_t lowered = recorded - std::min(recorded, result.freed);
      total->write(std::max(result.remaining_size, unread.empty() ? 0 : lowered));
      remove_empty_folders(root);
    }
    for (const std::string& name : root.names()) {
      result.litter +=
          is_abandoned_temporary(root, name) && (dry_run || root.remove_file(name)) ? 1 : 0;
    }
  } catch (const std::system_error& error) {
    result.errors.emplace_back(error.what());
  }
  return result;
}

/// Takes the lock and sweeps. If the lock cannot be had, nothing is removed.
Pruning remove_items(const os::Directory& root, const Catalog::EntryTest& should_remove,
                     bool dry_run) {
  if (dry_run) {
    return sweep(root, std::nullopt, should_remove, true);
  }
  std::optional<Pruning> result;
  try {
    const auto total = LockedTotal::take(root, os::Access::ReadWrite);
    result = sweep(root, total, should_remove, false);
    // A driver that made the file meanwhile may have counted items that we then removed.
    if (const auto made = total ? std::nullopt : LockedTotal::take(root, os::Access::ReadWrite)) {
      const std::vector<std::string> errors = sweep(root, made, keeps_every_item, false).errors;
      result->errors.insert(result->errors.end(), errors.begin(), errors.end());
    }
  } catch (const std::runtime_error& error) {
    if (!result) {
      result = sweep(root, std::nullopt, keeps_every_item, true);
      result->litter = 0;
    }
    result->errors.emplace_back(error.what());
  }
  return std::move(*result);
}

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

void check_total_under_lock(const os::Directory& root, bool repair, Verification& result) {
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

/// Checks the structure of every item, and then, under the lock, the recorded total. It writes only
/// if `repair` is set.
Verification verify_items(const os::Directory& root, bool repair,
                          const Catalog::ProgressSink& progress) {
  Verification result = check_every_item(root, progress);
  try {
    check_total_under_lock(root, repair, result);
  } catch (const std::runtime_error& error) {
    result.errors.emplace_back(error.what());
  }
  result.notes.emplace_back("The driver's format has no checksum, so a flipped bit can pass.");
  return result;
}

class DriverCatalog final : public Catalog {
public:
  explicit DriverCatalog(os::Directory root) : root_(std::move(root)) {}

  Layout layout() const override { return Layout::Driver; }
  const std::string& root() const override { return root_.path(); }

  std::vector<std::string> scan(const Visitor& visit) override {
    return walk_items(root_, [&visit](const os::Directory&, std::span<const StoredEntry> items) {
      visit(items);
    });
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    return describe_item(root_, entry);
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return verify_items(root_, repair, progress);
  }

  Pruning remove(const EntryTest& should_remove, bool dry_run) override {
    return remove_items(root_, should_remove, dry_run);
  }

private:
  os::Directory root_;
};

bool is_bookkeeping(const std::string& name) {
  return name == total_name || name == stats_name || is_folder_name(name) ||
         is_temporary_name(name);
}

} // namespace

} // namespace syclcache::admin::driver

namespace syclcache::admin {

bool is_driver_tree(const std::string& root) {
  const auto folder = os::Directory::open(root);
  return folder && (driver::holds_item(*folder) ||
                    (std::ranges::all_of(folder->names(), driver::is_bookkeeping) &&
                     driver::has_plausible_total(*folder)));
}

std::unique_ptr<Catalog> open_driver_tree(const std::string& root) {
  auto folder = os::Directory::open(root);
  if (!folder) {
    os::throw_errno("open the directory", root);
  }
  return std::make_unique<driver::DriverCatalog>(std::move(*folder));
}

} // namespace syclcache::admin
