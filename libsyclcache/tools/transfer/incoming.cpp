#include "transfer/incoming.hpp"

#include "os/bytes.hpp"
#include "store/counters.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"

#include <system_error>

namespace syclcache::transfer {
namespace {

enum class LocalCopy { None, Sound, Damaged };

LocalCopy check_local_copy(const std::string& root, const Digest& key) {
  const std::string path = entry_path(root, key);
  const auto status = os::status_of(path, os::Links::Refuse);
  if (status && status->kind != os::FileKind::Regular) {
    return LocalCopy::Damaged;
  }
  try {
    const auto file = status ? os::File::open(path, os::Links::Refuse) : std::nullopt;
    if (!file) {
      return LocalCopy::None;
    }
    verify_entry(*file, file->status().size, key);
    return LocalCopy::Sound;
  } catch (const FormatError&) {
    return LocalCopy::Damaged;
  } catch (const std::system_error&) {
    // An entry that cannot be read is of no more use than a damaged one.
    return LocalCopy::Damaged;
  }
}

void count_evictions(const Tree& tree, std::uint64_t count) {
  try {
    add_to_counter(tree, Counter::Evictions, count);
  } catch (const std::runtime_error& error) {
    log::warning(error.what());
  }
}

} // namespace

Importer::Importer(const Settings& settings, bool evicts)
    : root_(settings.dir), proposed_(proposed_limit(settings)), evicts_(evicts) {
  if (!allows_writing(settings.mode)) {
    throw UnusableRoot(concat("nothing can be stored while the mode is '", name_of(settings.mode),
                              "'. Set SYCLCACHE_MODE=on."));
  }
  check_root(root_, StoreAccess::Writable);
  check_writable(root_);
  max_size_ = limit_for_writing(settings).size;
}

ImportCounts Importer::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

const Tree& Importer::tree() {
  const std::lock_guard lock(mutex_);
  if (!tree_) {
    adopt_limit(tree_.emplace(Tree::open_or_create(root_)), proposed_);
  }
  return *tree_;
}

ImportStatus Importer::publish(EntryWriter& draft, const EntryHeader& header) {
  // A program may have stored or mended the entry while ours was on its way. Should it do so
  // between this look and the rename, one good entry replaces another.
  const LocalCopy local = check_local_copy(root_, header.key_digest);
  if (local == LocalCopy::Sound) {
    return count(ImportStatus::Present);
  }
  const bool replaces = local == LocalCopy::Damaged;
  const Tree& store = tree();
  // Our own threads queue here instead of polling for the usage table's lock.
  std::unique_lock lock(mutex_);
  const PublishResult result = draft.publish(replaces ? Existing::Replace : Existing::Keep,
                                             evicts_ ? max_size_ : 0, EntryUse::Unused);
  const bool stored = result.outcome == PublishOutcome::Stored;
  counts_.size += stored ? header.file_size() : 0;
  counts_.evictions += result.evictions;
  if (result.evictions != 0) {
    count_evictions(store, result.evictions);
  }
  lock.unlock();
  if (!stored) {
    return count(ImportStatus::Present);
  }
  return count(replaces ? ImportStatus::Replaced : ImportStatus::Added);
}

ImportStatus Importer::count(ImportStatus status) {
  const std::lock_guard lock(mutex_);
  counts_.added += status == ImportStatus::Added ? 1 : 0;
  counts_.replaced += status == ImportStatus::Replaced ? 1 : 0;
  counts_.present += status == ImportStatus::Present ? 1 : 0;
  counts_.too_large += status == ImportStatus::TooLarge ? 1 : 0;
  return status;
}

IncomingEntry::IncomingEntry(Importer& importer, std::optional<std::uint64_t> size,
                             const std::optional<Digest>& key)
    : importer_(importer), check_(size, key) {}

void IncomingEntry::add(std::string_view piece) {
  throw_if_interrupted();
  check_.add(piece);
  const auto& header = check_.header();
  if (!header) {
    start_ += piece;
    return;
  }
  if (!draft_ && !refusal_) {
    begin(*header);
  }
  if (draft_) {
    draft_->append(piece);
  }
}

void IncomingEntry::begin(const EntryHeader& header) {
  if (check_local_copy(importer_.root_, header.key_digest) == LocalCopy::Sound) {
    refusal_ = ImportStatus::Present;
  } else if (!fits_alone(header.file_size(), importer_.max_size_)) {
    refusal_ = ImportStatus::TooLarge;
  } else {
    guard_.emplace();
    draft_.emplace(importer_.tree(), header.key_digest).append(start_);
  }
}

ImportStatus IncomingEntry::finish() {
  if (refusal_) {
    return importer_.count(*refusal_);
  }
  const EntryHeader header = check_.finish();
  return importer_.publish(draft_.value(), header);
}

} // namespace syclcache::transfer
