#pragma once

#include "config/settings.hpp"
#include "os/signals.hpp"
#include "store/entry.hpp"
#include "store/size_limit.hpp"
#include "store/store.hpp"

#include <mutex>

// Every entry that comes from a pack or a remote is checked and stored here. Programs may use the
// store meanwhile.
namespace syclcache::transfer {

/// ImportStatus says what became of one incoming entry.
enum class ImportStatus {
  Added,
  /// The entry took the place of a damaged one.
  Replaced,
  /// The store already has a sound entry with this key, and keeps that.
  Present,
  /// The entry alone would exceed the size limit.
  TooLarge,
};

/// ImportCounts adds up the statuses of all entries of one import.
struct ImportCounts {
  std::uint64_t added = 0;
  std::uint64_t replaced = 0;
  std::uint64_t present = 0;
  std::uint64_t too_large = 0;
  /// The bytes of the entries that were added or replaced.
  std::uint64_t size = 0;
  /// How many entries were evicted to make room.
  std::uint64_t evictions = 0;
};

/// Importer holds the writable store open for incoming entries. Threads may share it.
class Importer {
public:
  /// Throws UnusableRoot if the mode (off, read-only), the trust rules or the permissions forbid
  /// writing. The root folder is created only once there is something to put there. If `evicts` is
  /// false, the caller has to keep the store within max_size().
  explicit Importer(const Settings& settings, bool evicts = true);

  /// Returns the store's size limit, or 0 if it has none.
  std::uint64_t max_size() const { return max_size_; }

  ImportCounts counts() const;

private:
  friend class IncomingEntry;

  const Tree& tree();
  ImportStatus publish(EntryWriter& draft, const EntryHeader& header);
  ImportStatus count(ImportStatus status);

  std::string root_;
  SizeLimit proposed_;
  bool evicts_;
  std::uint64_t max_size_ = 0;
  mutable std::mutex mutex_;
  std::optional<Tree> tree_;
  ImportCounts counts_;
};

/// IncomingEntry checks one entry as its bytes arrive, and stores it under the key that its own
/// fields give. One thread at a time may use it. Unless finish() has stored the entry, nothing is
/// left behind, not even after a signal if the program has called defer_signals_for_cleanup(). Such
/// a signal takes effect only when this object is destroyed, so whoever waits for the bytes must
/// call throw_if_interrupted() now and then.
///
/// The members throw FormatError if the bytes are not a sound entry, Interrupted after a signal,
/// and std::system_error or UnusableRoot if the store cannot be written. Destroy the object after
/// that.
class IncomingEntry {
public:
  /// If the sender has stated a size or a key, an entry with another one counts as damaged.
  explicit IncomingEntry(Importer& importer, std::optional<std::uint64_t> size = std::nullopt,
                         const std::optional<Digest>& key = std::nullopt);

  /// Adds the next bytes. It accepts no more than the entry's header announces, which the format
  /// bounds at 8.2 GiB.
  void add(std::string_view piece);

  /// Completes the check and stores the entry. Call it once.
  ImportStatus finish();

private:
  void begin(const EntryHeader& header);

  Importer& importer_;
  EntryCheck check_;
  /// The bytes that came before the header was complete.
  std::string start_;
  /// Set once the header has shown the entry to be present or too large. Nothing is written then.
  std::optional<ImportStatus> refusal_;
  std::optional<CleanupGuard> guard_;
  std::optional<EntryWriter> draft_;
};

} // namespace syclcache::transfer
