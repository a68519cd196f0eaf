#include "store/store.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <system_error>

#include <sys/file.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// The time of last use is only this exact. Anything finer would make hits write to a shared file
/// system.
constexpr os::Duration use_time_resolution = 1h;

/// Sets the entry's time of last use to now. Returns whether that succeeded.
bool date_as_used(const os::File& entry) {
  // The entry was opened by its path, on which a shard may be a link to somebody else's.
  const std::string& path = entry.path();
  const auto shard = os::status_of(path.substr(0, path.rfind('/')), os::Links::Refuse);
  return shard && shard->kind == os::FileKind::Directory && entry.touch();
}

void replace_entry(const WorkFile& temporary, const Digest& key) {
  const os::Directory& shard = temporary.shard();
  try {
    shard.rename(temporary.name(), entry_name(key));
  } catch (const std::system_error& error) {
    if (error.code().value() != EISDIR) {
      throw;
    }
    clear_name(shard, entry_name(key));
    shard.rename(temporary.name(), entry_name(key));
  }
}

} // namespace

std::optional<Entry> Store::find(const Key& key, bool record_use, bool stays_unused) const {
  // What is wrong with the writable root explains a miss. Of another, it matters only for a hit.
  if (access_ == StoreAccess::Writable && !is_trusted()) {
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

bool Store::is_trusted() const {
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
  if (plainly_absent || !is_trusted() || !file) {
    return std::nullopt;
  }
  const os::FileStatus status = file->status();
  if (status.kind != os::FileKind::Regular) {
    throw FormatError("it is not a regular file");
  }
  Entry entry = read_entry(*file, status.size, key);
  entry.is_unused = is_dated_as_unused(status.modified);
  entry.is_guess = is_dated_as_guess(status.modified);
  const bool is_due =
      os::now() - status.modified > use_time_resolution || (entry.is_guess && stays_unused);
  entry.was_refreshed = record_use && is_due && date_as_used(*file);
  if (entry.was_refreshed && entry.is_unused && stays_unused) {
    file->set_modified(dated_as_unused(file->status().modified));
  }
  return entry;
}

bool Store::record_use(const Digest& key) const noexcept try {
  const auto file = os::File::open(entry_path(root_, key), os::Links::Refuse);
  return file && date_as_used(*file);
} catch (const std::exception&) {
  return false;
}

bool Store::claim_guess(const Digest& key) const noexcept try {
  const auto file = os::File::open(entry_path(root_, key), os::Links::Refuse);
  // Where a file that is open for reading cannot be locked, as on NFS, several may get true.
  if (!file || (::flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)) {
    return false;
  }
  return is_dated_as_guess(file->status().modified) && date_as_used(*file);
} catch (const std::exception&) {
  return false;
}

bool fits_alone(std::uint64_t size, std::uint64_t max_size) {
  return max_size == 0 || disk_size(size) + block_size <= max_size;
}

EntryWriter::EntryWriter(const Tree& tree, const Digest& key) : tree_(tree), key_(key) {
  const std::string name = temporary_name(key, host_tag(tree.directory()));
  CreatedFile created = tree.create_in_shard(shard_of(key), name);
  if (created.file) {
    temporary_.emplace(std::move(created.shard), name, std::move(*created.file));
  }
}

void EntryWriter::append(std::string_view bytes) {
  if (temporary_) {
    temporary_->file().write_at(bytes, size_);
    size_ += bytes.size();
  }
}

PublishResult EntryWriter::publish(Existing existing, std::uint64_t max_size, EntryUse use) {
  if (!temporary_) {
    return {PublishOutcome::AlreadyThere};
  }
  // No fsync: what a power cut leaves of an entry fails its checksums and is built again.
  const os::File& file = temporary_->file();
  file.flush();
  os::Time dated = os::now();
  if (use != EntryUse::Used) {
    dated = (use == EntryUse::Guess ? dated_as_guess : dated_as_unused)(file.status().modified);
    file.set_modified(dated);
  }
  if (existing == Existing::Replace) {
    replace_entry(*temporary_, key_);
  } else if (!temporary_->shard().link(temporary_->name(), entry_name(key_))) {
    return {PublishOutcome::AlreadyThere};
  }
  temporary_.reset();

  PublishResult result{PublishOutcome::Stored};
  try {
    result.evictions =
        account_and_evict(tree_, {key_, size_, dated}, existing == Existing::Replace, max_size);
  } catch (const std::runtime_error& error) {
    log::warning("stored ", key_.hex(), " but could not check the size limit: ", error.what());
  }
  return result;
}

PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size, EntryUse use) {
  if (!fits_alone(entry.size(), max_size)) {
    return {PublishOutcome::TooLarge};
  }
  EntryWriter writer(tree, key);
  writer.append(entry);
  return writer.publish(existing, max_size, use);
}

PublishResult copy_entry(const Store& from, const Tree& to, const Digest& key, Existing existing,
                         std::uint64_t max_size) {
  const auto file = os::File::open(entry_path(from.root(), key), os::Links::Refuse);
  if (!file) {
    throw FormatError("it has been removed");
  }
  const std::uint64_t size = file->status().size;
  if (!fits_alone(size, max_size)) {
    return {PublishOutcome::TooLarge};
  }
  constexpr std::uint64_t largest_piece = std::uint64_t{1} << 20;
  EntryCheck check(size, key);
  EntryWriter writer(to, key);
  std::string piece;
  for (std::uint64_t offset = 0; offset < size; offset += largest_piece) {
    piece.resize(std::min(size - offset, largest_piece));
    piece.resize(file->read_at(piece, offset));
    check.add(piece);
    writer.append(piece);
  }
  check.finish();
  return writer.publish(existing, max_size);
}

} // namespace syclcache
