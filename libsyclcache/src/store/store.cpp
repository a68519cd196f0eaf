#include "store/store.hpp"

#include "os/bytes.hpp"
#include "store/layout.hpp"
#include "store/use_time.hpp"

#include <system_error>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// How exact the time of last use is. Finer would make hits write to a shared file system.
constexpr os::Duration use_time_resolution = 1h;

/// Returns whether the entry has been dated.
bool date_as_used(const os::File& entry) {
  // The entry was opened by its path, on which a shard may be a link to somebody else's.
  const std::string& path = entry.path();
  const auto shard = os::status_of(path.substr(0, path.rfind('/')), os::Links::Refuse);
  return shard && shard->kind == os::FileKind::Directory && entry.touch();
}

} // namespace

std::optional<Entry> Store::find(const Key& key, bool record_use, bool stays_unused) const {
  // What is wrong with the writable root explains a miss. Of another, it matters only for a hit.
  if (access_ == StoreAccess::Writable && !is_in_order()) {
    return std::nullopt;
  }
  try {
    return read(key, record_use, stays_unused);
  } catch (const std::system_error& error) {
    if (error.code().value() != ESTALE) {
      throw;
    }
  }
  // Another host has evicted or replaced the entry while we were reading it.
  return read(key, record_use, stays_unused);
}

bool Store::is_in_order() const {
  if (!trusted_.load(std::memory_order_relaxed)) {
    if (!check_root(root_, access_)) {
      return false;
    }
    trusted_.store(true, std::memory_order_relaxed);
  }
  return true;
}

std::optional<Entry> Store::read(const Key& key, bool record_use, bool stays_unused) const {
  const auto file = os::File::open(entry_path(root_, key.digest()), os::Links::Refuse);
  // A root that is a file is worth a complaint, which the check makes.
  const bool plainly_absent = !file && errno != ENOTDIR;
  if (plainly_absent || !is_in_order() || !file) {
    return std::nullopt;
  }
  const os::FileStatus status = file->status();
  if (status.kind != os::FileKind::Regular) {
    throw FormatError("it is not a regular file");
  }
  Entry entry = read_entry(*file, status.size, key);
  entry.is_unused = is_dated_as_unused(status.modified);
  if (record_use && os::now() - status.modified > use_time_resolution && date_as_used(*file) &&
      entry.is_unused && stays_unused) {
    file->set_modified(dated_as_unused(file->status().modified));
  }
  return entry;
}

bool Store::record_first_use(const Digest& key) const noexcept try {
  const auto file = os::File::open(entry_path(root_, key), os::Links::Refuse);
  return file && date_as_used(*file);
} catch (const std::exception&) {
  return false;
}

} // namespace syclcache
