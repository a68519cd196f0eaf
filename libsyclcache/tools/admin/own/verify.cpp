#include "admin/own/verify.hpp"

#include "admin/walk.hpp"
#include "os/bytes.hpp"
#include "store/entry_check.hpp"
#include "store/layout.hpp"
#include "store/work_file.hpp"

#include <system_error>

namespace syclcache::admin {
namespace {

/// Removes the entry unless a program has put a good one in its place. `checked` is open, so its
/// inode's number cannot have been given to another file.
void remove_damaged(const os::Directory& shard, const Digest& key, const os::File& checked) {
  const auto is_checked = [&](const std::string& name) {
    const auto status = shard.status_of(name);
    return status && status->inode == checked.status().inode;
  };
  const std::string name = entry_name(key);
  if (!is_checked(name)) {
    return;
  }
  // It can still be replaced before an unlink. A rename lets us see what we took, and put it back.
  const std::string aside = temporary_name(key, host_tag(shard));
  try {
    shard.rename(name, aside);
  } catch (const std::system_error&) {
    // A full disk may have no room for another name.
    if (is_checked(name)) {
      shard.remove_file(name);
    }
    return;
  }
  if (!is_checked(aside) && shard.status_of(aside)) {
    shard.link(aside, name);
  }
  shard.remove_file(aside);
}

void verify_one(const os::Directory& shard, const Digest& key, bool repair, Verification& result) {
  std::optional<os::File> file;
  try {
    file = shard.open_file(entry_name(key), os::Access::Read);
    if (!file) {
      return;
    }
    verify_entry(*file, file->status().size, key);
  } catch (const FormatError& damage) {
    result.problems.push_back({key, file->path(), problem_kind::damaged, damage.what()});
    try {
      if (repair) {
        remove_damaged(shard, key, *file);
        result.problems.back().repair = Repair::Removed;
      }
    } catch (const std::system_error& error) {
      result.errors.emplace_back(error.what());
    }
  } catch (const std::system_error& error) {
    // Over NFS, a file that another host removes goes stale even while it is open.
    if (error.code().value() == ESTALE) {
      return;
    }
    result.problems.push_back(
        {key, shard.path_of(entry_name(key)), problem_kind::unreadable, error.what()});
  }
  ++result.checked;
}

} // namespace

Verification verify_store(const Tree& tree, bool repair, const Catalog::ProgressSink& progress) {
  Verification total;
  std::vector<Verification> parts(shard_count);
  total.errors = walk_shards(tree, [&](unsigned index, std::optional<Shard> shard) {
    if (shard) {
      for (const StoredEntry& entry : shard->entries) {
        verify_one(shard->directory, entry.key, repair, parts[index]);
        progress(1);
      }
      parts[index].litter = collect_litter(*shard, !repair);
    }
    if (repair) {
      // Reading a shard takes long enough for programs to have added to it.
      shard = tree.scan(index);
      settle_shard(tree, index, shard ? shard->entries : std::span<const StoredEntry>());
    }
  });
  for (const Verification& part : parts) {
    total.checked += part.checked;
    total.litter += part.litter;
    total.problems.insert(total.problems.end(), part.problems.begin(), part.problems.end());
    total.errors.insert(total.errors.end(), part.errors.begin(), part.errors.end());
  }
  return total;
}

} // namespace syclcache::admin
