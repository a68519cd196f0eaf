#pragma once

#include "admin/findings.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace syclcache::admin {

/// What maintenance needs of a cache, whoever wrote it. Programs go on using the cache meanwhile,
/// so any entry may vanish or be replaced at any moment. Filters, order and the choice of what to
/// remove are the same for every layout, and are not its business.
class Catalog {
public:
  /// May be called from several threads at once, as may the next two.
  using Visitor = std::function<void(std::span<const StoredEntry>)>;
  using EntryTest = std::function<bool(const StoredEntry&)>;
  /// Takes the number of entries that have just been done.
  using ProgressSink = std::function<void(std::uint64_t)>;

  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  virtual Layout layout() const = 0;
  virtual const std::string& root() const = 0;

  /// Shows every entry, a batch at a time, without reading any. Returns a message for each part
  /// that could not be read. Another program's entries get keys that follow from their paths.
  virtual std::vector<std::string> scan(const Visitor& visit) = 0;

  /// For an entry that scan() has shown, even while that goes on, and from any thread. Nothing if
  /// it has vanished. What is known of it is under the names of `key_field`; an entry is judged
  /// stale by its `api`, `device_name` and `driver`.
  virtual std::optional<DescribedEntry> describe(const StoredEntry& entry) const = 0;

  /// About as many as scan() would show, for a progress bar.
  virtual std::uint64_t estimate_count();

  /// Only with `repair` does it write. `progress` is never empty.
  virtual Verification verify(bool repair, const ProgressSink& progress) = 0;

  /// Removes the entries that pass the test as they now are, and litter, and leaves the cache's own
  /// bookkeeping right. Each entry is tested once, under the key that scan() gave it. A dry run
  /// writes nothing.
  virtual Pruning remove(const EntryTest& should_remove, bool dry_run) = 0;

  /// For a cache that keeps counters. Throws std::runtime_error.
  virtual void count_evictions(std::uint64_t /*count*/) {}
  /// Removes what the cache knows of past builds beside their entries. Throws std::runtime_error.
  virtual void forget_builds() {}
  /// Returns the time by the clock that dates the entries, if it can be had. It takes a write.
  virtual std::optional<os::Time> read_clock() { return std::nullopt; }
};

using Catalogs = std::vector<std::shared_ptr<Catalog>>;

/// Is told that a stage of long work begins, with a word such as "checking" and the number of
/// entries, and returns the sink for that stage. It is empty if nobody watches.
using StageWatcher = std::function<Catalog::ProgressSink(std::string_view, std::uint64_t)>;

/// Never empty. `count` is called only if somebody watches.
Catalog::ProgressSink begin_stage(const StageWatcher& watcher, std::string_view stage,
                                  const std::function<std::uint64_t()>& count);

/// The problems come sorted by key, and those of no entry last. Only with `repair` does it write.
Verification verify_cache(Catalog& catalog, bool repair, const StageWatcher& watcher = {});

} // namespace syclcache::admin
