#pragma once

#include "cache/cache.hpp"
#include "cache/write_back.hpp"
#include "store/history.hpp"
#include "store/lease.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

// The path of one request through the stores, and the reports that it leaves for `syclcache
// explain` and `syclcache doctor`. A failure to report is only logged.

namespace syclcache {

/// Says where to look for a request's result, and where to store it.
struct LookupPlan {
  /// The request, or null for a caller's own compiler.
  const BuildRequest* request = nullptr;
  /// The device, or null unless its driver runs in this process.
  const DeviceProfile* device = nullptr;
  /// The candidate that is looked up first, and under which a build is stored.
  Candidate own{Key({})};
  /// Returns the candidates to look up next, in order. It is a function, since a hit should not pay
  /// for making their keys.
  std::function<std::vector<Candidate>()> fallbacks;
  /// Returns a message about what was nearly a hit, if anything was. It is called only if the miss
  /// is going to be reported.
  std::function<std::string()> describe_miss;
  /// Whether hits and misses are counted. They are not when the cache is filled ahead of time.
  bool counts_as_use = true;
  /// Whether other entries may be evicted to make room for this one.
  bool may_evict = true;
  OnMiss on_miss;
  /// If the entry is built ahead of a running program, this is the key that it will ask for.
  std::optional<Digest> guess_for;
};

/// Resolves one request: it looks the key up, takes the lease, looks again, builds, and stores the
/// result. The lease is a lock on the key, for which other processes wait instead of building too.
class Resolution {
public:
  Resolution(Cache& cache, const LookupPlan& plan, Builder& builder)
      : cache_(cache), plan_(plan), builder_(builder) {}

  BuildResult run();

private:
  bool look_everywhere();
  bool look_again();
  BuildResult build_guess();
  void count_hit(const Store& store, const Candidate& candidate, const Entry& entry);
  std::shared_ptr<const CuttableRequest> try_to_defer();
  bool build_elsewhere();
  bool look_in(const Store& store, const Candidate& candidate);
  std::optional<Entry> read(const Store& store, const Candidate& candidate);
  void copy_to_writable(const Store& store, const Digest& key);
  void open_tree();
  void prepare_to_store();
  void write_back(const Compilation& compilation, BuildResult& result);
  void hand_over_entry(WriteBack entry, BuildResult& result);
  void note_obstacle(LookupProblem obstacle, const Store& store, std::string_view detail);
  void report(const BuildResult& result);
  bool is_own_entry(const Store& store, const Candidate& candidate) const;
  bool has_other_cache() const;
  /// Returns whether the program should tell the pool of this request.
  bool is_for_pool() const;

  Cache& cache_;
  const LookupPlan& plan_;
  Builder& builder_;
  /// The time that the request has taken, including any wait for another's build. It is subtracted
  /// from the time that a hit saves.
  os::Stopwatch since_request_;
  BuildResult hit_{Outcome::Hit};
  std::string why_not_stored_;
  /// Whether another process is to store the entry.
  bool needs_helper_ = false;
  /// This is set if another process has done the build, and the builder has loaded its binary.
  std::optional<BuildProduct> helpers_product_;

  /// Whether the writable store has an unusable entry under our own key, and whether it was the
  /// driver that refused it.
  bool found_unusable_ = false;
  bool found_refused_ = false;

  /// Whether the current candidate has an unusable entry in the writable store.
  bool copy_must_replace_ = false;

  /// The record of a miss. It is filled in on the way, and saved if the request misses.
  Miss miss_;

  std::optional<Tree> tree_;
  std::unique_ptr<Lease> lease_;
};

/// Tells the doctor of a hit, if one runs the program.
void report_hit() noexcept;
/// Tells the doctor that a build is about to start, if one runs the program.
void report_start_of_miss(const LookupPlan& plan, const Settings& settings) noexcept;

/// Reports a miss to the doctor and, if there is a tree, records it in the cache. `miss` has what
/// the lookup and the build have found out; the rest is taken from the plan.
void report_miss(const std::optional<Tree>& tree, const LookupPlan& plan, Miss miss) noexcept;

/// Reports an uncacheable build to the doctor and, unless `root` is empty, records it in the cache.
void report_uncacheable(const std::string& root, std::string_view reason) noexcept;

} // namespace syclcache
