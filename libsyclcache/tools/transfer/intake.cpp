#include "transfer/intake.hpp"

#include "os/bytes.hpp"
#include "store/counters.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"
#include "store/writability.hpp"

#include <system_error>

namespace syclcache::transfer {
namespace {

enum class Occupant { None, Sound, Damaged };

Occupant occupant_of(const std::string& root, const Digest& key) {
  const std::string path = entry_path(root, key);
  const auto status = os::status_of(path, os::Links::Refuse);
  if (status && status->kind != os::FileKind::Regular) {
    return Occupant::Damaged;
  }
  try {
    const auto file = status ? os::File::open(path, os::Links::Refuse) : std::nullopt;
    if (!file) {
      return Occupant::None;
    }
    verify_entry(*file, file->status().size, key);
    return Occupant::Sound;
  } catch (const FormatError&) {
    return Occupant::Damaged;
  } catch (const std::system_error&) {
    // An entry that cannot be read is of no more use than a damaged one.
    return Occupant::Damaged;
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

Intake::Intake(const Settings& settings, bool evicts)
    : root_(settings.dir), proposed_(proposed_limit(settings)), evicts_(evicts) {
  if (!allows_writing(settings.mode)) {
    throw UnusableRoot(concat("nothing can be stored while the mode is '", name_of(settings.mode),
                              "'. Set SYCLCACHE_MODE=on."));
  }
  check_root(root_, StoreAccess::Writable);
  check_writable(root_);
  max_size_ = limit_for_writing(settings).size;
}

IntakeCounts Intake::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

const Tree& Intake::tree() {
  const std::lock_guard lock(mutex_);
  if (!tree_) {
    adopt_limit(tree_.emplace(Tree::open_or_create(root_)), proposed_);
  }
  return *tree_;
}

Admission Intake::publish(Draft& draft, const EntryHeader& header) {
  // A program may have stored or mended the entry while ours was on its way. Should it do so
  // between this look and the rename, one good entry replaces another.
  const Occupant occupant = occupant_of(root_, header.key_digest);
  if (occupant == Occupant::Sound) {
    return count(Admission::Present);
  }
  const bool replaces = occupant == Occupant::Damaged;
  const Tree& store = tree();
  // Our own threads queue here instead of polling for the usage table's lock.
  std::unique_lock lock(mutex_);
  const PublishResult result =
      draft.publish(replaces ? Existing::Replace : Existing::Keep, evicts_ ? max_size_ : 0, true);
  const bool stored = result.publication == Publication::Stored;
  counts_.size += stored ? header.file_size() : 0;
  counts_.evictions += result.evictions;
  if (result.evictions != 0) {
    count_evictions(store, result.evictions);
  }
  lock.unlock();
  if (!stored) {
    return count(Admission::Present);
  }
  return count(replaces ? Admission::Replaced : Admission::Added);
}

Admission Intake::count(Admission admission) {
  const std::lock_guard lock(mutex_);
  counts_.added += admission == Admission::Added ? 1 : 0;
  counts_.replaced += admission == Admission::Replaced ? 1 : 0;
  counts_.present += admission == Admission::Present ? 1 : 0;
  counts_.too_large += admission == Admission::TooLarge ? 1 : 0;
  return admission;
}

Arrival::Arrival(Intake& intake, std::optional<std::uint64_t> size,
                 const std::optional<Digest>& key)
    : intake_(intake), check_(size, key) {}

void Arrival::add(std::string_view piece) {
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

void Arrival::begin(const EntryHeader& header) {
  if (occupant_of(intake_.root_, header.key_digest) == Occupant::Sound) {
    refusal_ = Admission::Present;
  } else if (!fits_alone(header.file_size(), intake_.max_size_)) {
    refusal_ = Admission::TooLarge;
  } else {
    guard_.emplace();
    draft_.emplace(intake_.tree(), header.key_digest).append(start_);
  }
}

Admission Arrival::finish() {
  if (refusal_) {
    return intake_.count(*refusal_);
  }
  const EntryHeader header = check_.finish();
  return intake_.publish(draft_.value(), header);
}

} // namespace syclcache::transfer
