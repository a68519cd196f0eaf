#pragma once

#include "store/entry.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"
#include "store/work_file.hpp"

#include <atomic>
#include <optional>
#include <string>

// This header looks entries up in a store, and puts new ones into it. store/layout.hpp shows the
// files.
namespace syclcache {

/// Looks up entries in the store at one root directory. It keeps no file open, because the host
/// program may close descriptors that it does not know. It may be shared between threads.
class Store {
public:
  Store(std::string root, StoreAccess access) : root_(std::move(root)), access_(access) {}

  const std::string& root() const { return root_; }

  /// Returns the entry for the key, or nothing if there is none. Throws FormatError if the entry is
  /// damaged, and otherwise UnusableRoot or std::system_error.
  ///
  /// With `record_use`, it refreshes the entry's time of last use, at most once an hour. With
  /// `stays_unused` too, an entry that no program has used keeps that mark, but is no guess any
  /// more.
  ///
  /// Once the root has passed check_root(), a hit is at most five calls: open, fstat, two reads and
  /// close. It takes no lock, and maps nothing, since a mapped file that is cut short would kill
  /// the host program. A miss in a read-only store is one failed open.
  std::optional<Entry> find(const Key& key, bool record_use, bool stays_unused = false) const;
  /// Marks an entry as used now. Returns whether that succeeded.
  bool record_use(const Digest& key) const noexcept;
  /// Does so only for a guess. Of several processes that try at once, one gets true.
  bool claim_guess(const Digest& key) const noexcept;

private:
  bool is_trusted() const;
  std::optional<Entry> read(const Key& key, bool record_use, bool stays_unused) const;

  std::string root_;
  StoreAccess access_;
  mutable std::atomic<bool> trusted_ = false;
};

/// Says what became of an entry that was to be put into a store.
enum class PublishOutcome {
  Stored,
  /// Someone else stored it first. Both results are equally good.
  AlreadyThere,
  /// The entry alone would exceed the limit, so nothing was written and nothing was evicted for it.
  TooLarge,
};

/// Holds the outcome of publishing, and how many entries were evicted to make room.
struct PublishResult {
  PublishOutcome outcome;
  std::uint64_t evictions = 0;
};

/// Says what to do if the store already has an entry for the key.
enum class Existing { Keep, Replace };

/// Says whether a program here has needed a new entry. See store/layout.hpp for the other two.
enum class EntryUse { Used, Unused, Guess };

/// Returns whether an entry of this size would fit into an empty store. A `max_size` of 0 is no
/// limit.
bool fits_alone(std::uint64_t size, std::uint64_t max_size);

/// Writes an entry in pieces under a temporary name. It leaves nothing behind unless publish() is
/// called.
class EntryWriter {
public:
  /// Creates the temporary file. The tree must outlive this object.
  EntryWriter(const Tree& tree, const Digest& key);

  void append(std::string_view bytes);

  /// Gives the entry its final name, and keeps the store within `max_size`. Call it only once.
  PublishResult publish(Existing existing, std::uint64_t max_size, EntryUse use = EntryUse::Used);

private:
  const Tree& tree_;
  Digest key_;
  std::uint64_t size_ = 0;
  std::optional<WorkFile> temporary_;
};

/// Stores an encoded entry, whole or not at all, and keeps the store within `max_size` (0 is no
/// limit).
PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size, EntryUse use = EntryUse::Used);

/// Copies an entry, including its recorded inputs, and checks every byte on the way. On failure it
/// throws FormatError or std::system_error, and leaves nothing in `to`.
PublishResult copy_entry(const Store& from, const Tree& to, const Digest& key, Existing existing,
                         std::uint64_t max_size);

} // namespace syclcache
