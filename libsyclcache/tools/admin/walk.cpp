#include "admin/walk.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"
#include "store/usage.hpp"
#include "store/work_file.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

namespace syclcache::admin {
namespace {

/// More would mostly queue up in the file system, and crowd a shared login node.
constexpr std::size_t max_threads = 8;

} // namespace

std::optional<Tree> open_for_maintenance(const std::string& root) {
  if (root.empty()) {
    throw UnusableRoot("there is no cache, because HOME is not set. Set SYCLCACHE_DIR.");
  }
  try {
    return Tree::open(root);
  } catch (const std::system_error& error) {
    throw UnusableRoot(concat(error.what(), ". Name a directory that you may read, with --dir or "
                                            "SYCLCACHE_DIR."));
  }
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  on_threads(std::min<std::size_t>(std::thread::hardware_concurrency(), max_threads), count, work);
}

void on_threads(std::size_t threads, std::size_t count,
                const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        work(index);
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) {
        failure = std::current_exception();
      }
    }
  };
  const std::size_t wanted = std::min(threads, count);
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < wanted) {
    try {
      helpers.emplace_back(take_work);
    } catch (const std::system_error&) {
      // At the limit on processes, fewer threads do the same work.
      break;
    }
  }
  take_work();
  helpers.clear();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::vector<std::string>
walk_shards(const Tree& tree, const std::function<void(unsigned, std::optional<Shard>)>& visit) {
  std::vector<std::string> errors(shard_count);
  in_parallel(shard_count, [&](std::size_t index) {
    try {
      const auto shard = static_cast<unsigned>(index);
      visit(shard, tree.scan(shard));
    } catch (const std::runtime_error& error) {
      errors[index] = error.what();
    }
  });
  std::erase(errors, "");
  // Trouble with the usage table is the same for every shard.
  errors.erase(std::unique(errors.begin(), errors.end()), errors.end());
  return errors;
}

void settle_shard(const Tree& tree, unsigned shard, std::span<const StoredEntry> entries) {
  if (!tree.is_marked()) {
    return;
  }
  if (entries.empty()) {
    tree.remove_shard_if_empty(shard);
  }
  // The table is locked anew for each shard, so that programs are not kept waiting. Our own threads
  // queue here instead of polling for that lock.
  static std::mutex turn;
  const std::lock_guard lock(turn);
  UsageTable table(tree);
  table.set(shard, usage_of(entries));
  table.save();
}

std::size_t collect_litter(const Shard& shard, bool dry_run) {
  std::size_t count = 0;
  for (const std::string& name : find_litter(shard)) {
    count += dry_run || shard.directory.remove_file(name) ? 1 : 0;
  }
  return count;
}

std::optional<DescribedEntry> describe_entry(const std::string& root, const StoredEntry& entry) {
  DescribedEntry described{entry, entry_path(root, entry.key)};
  try {
    const auto file = os::File::open(described.path, os::Links::Refuse);
    if (!file) {
      return std::nullopt;
    }
    described.file.size = file->status().size;
    described.summary = read_entry_summary(*file, described.file.size, entry.key);
  } catch (const FormatError& error) {
    described.problem = error.what();
  } catch (const std::system_error& error) {
    if (error.code().value() == ESTALE) {
      return std::nullopt;
    }
    described.problem = error.what();
    described.unreadable = true;
  }
  return described;
}

} // namespace syclcache::admin
