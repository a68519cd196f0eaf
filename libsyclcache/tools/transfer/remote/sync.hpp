#pragma once

#include "admin/catalog.hpp"
#include "config/settings.hpp"
#include "store/tree.hpp"
#include "transfer/outgoing.hpp"
#include "transfer/remote/remote.hpp"

// These functions push entries to a remote and pull them from it, many at once.
namespace syclcache::transfer {

/// TransferOptions holds what a push and a pull have in common.
struct TransferOptions {
  /// How many entries are under way at a time.
  std::size_t jobs = 8;
  bool is_dry_run = false;
  admin::StageWatcher watcher;
};

/// DamagedEntry is an entry that failed its checks, and was not copied.
struct DamagedEntry {
  Digest key;
  /// Its path, relative to the remote's URL.
  std::string path;
  std::string problem;
};

/// TransferReport says what became of each entry in a push or a pull.
struct TransferReport {
  /// The entries that were copied, or that a dry run would copy, sorted by key.
  std::vector<Digest> copied;
  /// The bytes of those entries.
  std::uint64_t size = 0;
  /// Entries that the other side has already.
  std::uint64_t present = 0;
  /// Entries that were gone from where they had been listed.
  std::uint64_t vanished = 0;
  /// Entries for which the size limit leaves no room.
  std::uint64_t no_room = 0;
  /// Entries that Inputs::Drop left out.
  std::uint64_t withheld = 0;
  /// The entries that are damaged at their source, sorted by key.
  std::vector<DamagedEntry> damaged;
  /// Entries that failed, or that were not tried because the work had been given up.
  std::uint64_t left = 0;
  /// Each error appears once, however many entries it affected.
  std::vector<std::string> errors;
};

/// PushOptions holds the options that only a push has.
struct PushOptions {
  Inputs inputs = Inputs::Keep;
  /// Whether to send also the entries that the remote has.
  bool replaces = false;
  WithheldNotice notice;
};

/// Sends those of the store's `entries` that the remote lacks, each after verifying it. The
/// remote's failures go into the report. Throws UnusableRoot if the trust rules refuse the store.
TransferReport push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
                    const PushOptions& push_options, const TransferOptions& options);

/// Fetches those entries of the chosen groups that the store lacks, the newest first. It only fills
/// the room that is free: if it evicted, and the remote held more than fits, each pull would fetch
/// again what the last one had pushed out.
///
/// The remote's failures go into the report. Throws UnusableRoot.
TransferReport pull(const Settings& settings, Remote& remote, const GroupChoice& choice,
                    const TransferOptions& options);

} // namespace syclcache::transfer
