#include "store/store.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "store/eviction.hpp"
#include "store/layout.hpp"
#include "store/work_file.hpp"

#include <system_error>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// How exact the time of last use is. Finer would make hits write to a shared file system.
constexpr os::Duration use_time_resolution = 1h;

Publication write_entry(const Tree& tree, const Digest& key, std::string_view entry,
                        Existing existing) {
  const std::string name = temporary_name(key, host_tag(tree.directory()));
  CreatedFile created = tree.create_in_shard(shard_of(key), name);
  if (!created.file) {
    return Publication::AlreadyThere;
  }
  const WorkFile temporary(std::move(created.shard), name, std::move(*created.file));
  temporary.file().write_at(entry, 0);
  // No fsync: what a power cut leaves of an entry fails its checksums and is built again.
  temporary.file().flush();
  if (existing == Existing::Replace) {
    temporary.shard().rename(name, entry_name(key));
  } else if (!temporary.shard().link(name, entry_name(key))) {
    return Publication::AlreadyThere;
  }
  return Publication::Stored;
}

} // namespace

std::optional<Entry> Store::find(const Key& key, bool record_use) const {
  if (!trusted_.load(std::memory_order_relaxed)) {
    if (!check_root(root_, access_)) {
      return std::nullopt;
    }
    trusted_.store(true, std::memory_order_relaxed);
  }
  const auto file = os::File::open(entry_path(root_, key.digest()), os::Links::Refuse);
  if (!file) {
    return std::nullopt;
  }
  const os::FileStatus status = file->status();
  if (status.kind != os::FileKind::Regular) {
    throw FormatError("it is not a regular file");
  }
  Entry entry = read_entry(*file, status.size, key);
  if (record_use && os::now() - status.modified > use_time_resolution) {
    file->touch();
  }
  return entry;
}

PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size) {
  if (max_size != 0 && disk_size(entry.size()) + block_size > max_size) {
    return {Publication::TooLarge};
  }
  PublishResult result{write_entry(tree, key, entry, existing)};
  if (result.publication == Publication::Stored) {
    try {
      result.evictions = book_and_evict(tree, {key, entry.size(), os::now()},
                                        existing == Existing::Replace, max_size);
    } catch (const std::runtime_error& error) {
      log::warning("stored ", key.hex(), " but could not check the size limit: ", error.what());
    }
  }
  return result;
}

} // namespace syclcache
