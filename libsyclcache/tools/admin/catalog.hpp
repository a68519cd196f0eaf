#pragma once

#include "admin/findings.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

// This header declares the interface through which the verbs work on a cache of any layout.
namespace syclcache::admin {

/// Catalog lists, checks and removes the entries of one cache, and has an implementation for each
/// layout. Programs go on using the cache meanwhile, so any entry may vanish or be replaced at any
/// moment. Filters, sorting and the choice of what to remove are the same for every layout, so they
/// are left to the callers.
class Catalog {
public:
  /// A catalog may call each of these three callbacks from several threads at once.
  using Visitor = std::function<void(std::span<const StoredEntry>)>;
  using EntryTest = std::function<bool(const StoredEntry&)>;
  /// A progress sink takes the number of entries that were finished since its last call.
  using ProgressSink = std::function<void(std::uint64_t)>;

  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  virtual Layout layout() const = 0;
  virtual const std::string& root() const = 0;

  /// Passes every entry to `visit`, a batch at a time, without reading any. Returns a message for
  /// each part of the cache that could not be read. Entries of another program's cache get keys
  /// that are derived from their paths.
  virtual std::vector<std::string> scan(const Visitor& visit) = 0;

  /// Reads what is known of an entry that scan() has shown, or returns nothing if it has vanished.
  /// It may be called from any thread, even while the scan goes on. The fields have the names in
  /// `key_field`; whether an entry is stale is judged by `api`, `device_name` and `driver`.
  virtual std::optional<DescribedEntry> describe(const StoredEntry& entry) const = 0;

  /// Returns about as many entries as scan() would show, for a progress bar.
  virtual std::uint64_t estimate_count();

  /// Checks every entry. It writes only if `repair` is set. `progress` must not be empty.
  virtual Verification verify(bool repair, const ProgressSink& progress) = 0;

  /// Removes the entries that pass the test as they now are, and litter, and leaves the cache's own
  /// bookkeeping right. Each entry is tested once, under the key that scan() gave it. A dry run
  /// writes nothing.
  virtual Pruning remove(const EntryTest& should_remove, bool dry_run) = 0;

  /// Adds to the count of evictions, if the cache keeps counters. Throws std::runtime_error.
  virtual void count_evictions(std::uint64_t /*count*/) {}
  /// Removes what the cache knows of past builds beside their entries. Throws std::runtime_error.
  virtual void forget_builds() {}
  /// Returns the current time by the clock that dates the entries, or nothing if that clock cannot
  /// be read. Reading it takes a write to the cache.
  virtual std::optional<os::Time> read_clock() { return std::nullopt; }
};

using Catalogs = std::vector<std::shared_ptr<Catalog>>;

/// A StageWatcher is told when a stage of long work begins, with a word such as "checking" and the
/// number of entries. It returns the progress sink for that stage. It is empty if no progress is
/// shown.
using StageWatcher = std::function<Catalog::ProgressSink(std::string_view, std::uint64_t)>;

/// Announces a stage and returns its sink, which is never empty. Calls `count` only if there is a
/// watcher.
Catalog::ProgressSink begin_stage(const StageWatcher& watcher, std::string_view stage,
                                  const std::function<std::uint64_t()>& count);

/// Checks the cache and sorts the problems by key, with those that belong to no entry last. It
/// writes only if `repair` is set.
Verification verify_cache(Catalog& catalog, bool repair, const StageWatcher& watcher = {});

} // namespace syclcache::admin
