#include "admin/driver/removal.hpp"

#include "admin/driver/folders.hpp"
#include "admin/driver/item.hpp"
#include "admin/driver/names.hpp"

#include <mutex>
#include <system_error>

namespace syclcache::admin::driver {
namespace {

/// The lock shows that no writer is at work only where all hosts share it.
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
                     const Catalog::EntryTest& is_doomed, bool dry_run) {
  Pruning result;
  for (const StoredEntry& item : items) {
    try {
      if (is_doomed(item)) {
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

} // namespace

Pruning sweep(const os::Directory& root, const std::optional<LockedTotal>& total,
              const Catalog::EntryTest& is_doomed, bool dry_run) {
  Pruning result;
  std::mutex mutex;
  const std::vector<std::string> unread =
      walk_items(root, [&](const os::Directory& folder, std::span<const StoredEntry> items) {
        const Pruning part = remove_batch(folder, items, is_doomed, dry_run);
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

Pruning remove_items(const os::Directory& root, const Catalog::EntryTest& is_doomed, bool dry_run) {
  if (dry_run) {
    return sweep(root, std::nullopt, is_doomed, true);
  }
  std::optional<Pruning> result;
  try {
    const auto total = LockedTotal::take(root, os::Access::ReadWrite);
    result = sweep(root, total, is_doomed, false);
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

} // namespace syclcache::admin::driver
