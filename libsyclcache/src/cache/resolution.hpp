#pragma once

#include "cache/cache.hpp"
#include "cache/write_back.hpp"
#include "store/history.hpp"
#include "store/lease.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace syclcache {

/// Where to look for a request's result, and where to put it.
struct Plan {
  /// Null for a caller's own compiler.
  const BuildRequest* request = nullptr;
  /// Null unless the compiler runs in this process.
  const DeviceProfile* device = nullptr;
  /// Looked up first, and where a build is stored.
  Candidate own{Key({})};
  /// Looked up next, in order. A function, since a hit should not pay for making their keys.
  std::function<std::vector<Candidate>()> fallbacks;
  /// For people: what was nearly a hit, if anything. Asked only if somebody is going to be told.
  std::function<std::string()> describe_miss;
  /// Filling the cache ahead of time is not use of it.
  bool counts_as_use = true;
  /// Whether other entries may be evicted to make room for this one.
  bool may_evict = true;
};

/// One request on its way: look up, take the lease, look again, build, write back.
class Resolution {
public:
  Resolution(Cache& cache, const Plan& plan, Builder& builder)
      : cache_(cache), plan_(plan), builder_(builder) {}

  BuildResult run();

private:
  bool look_everywhere();
  bool look_in(const Store& store, const Candidate& candidate);
  std::optional<Entry> read(const Store& store, const Candidate& candidate);
  void copy_to_writable(const Store& store, const Digest& key);
  void open_tree();
  void prepare_to_store();
  void write_back(const Compilation& compilation, BuildResult& result);
  void hand_over_entry(WriteBack entry, BuildResult& result);
  void note_obstacle(Obstacle obstacle, const Store& store, std::string_view detail);
  void report(const BuildResult& result);
  bool is_own_entry(const Store& store, const Candidate& candidate) const;
  bool has_other_cache() const;
  /// Returns false if the entry will look unused to the next program too.
  bool record_first_use(const Store& store, const Candidate& candidate) const;

  Cache& cache_;
  const Plan& plan_;
  Builder& builder_;
  /// A hit saves less by all of this time, which includes a wait for another's build.
  os::Stopwatch since_request_;
  std::string why_not_stored_;
  /// If not empty, another process is to store the entry, with this library as its driver.
  std::string helpers_driver_;

  /// What is wrong with the entry in our own place, if there is one.
  bool found_unusable_ = false;
  bool found_refused_ = false;

  /// The candidate at hand has an entry in the writable store that is of no use.
  bool copy_must_replace_ = false;

  /// Filled in on the way, and recorded if this turns out to be one.
  Miss miss_;

  std::optional<Tree> tree_;
  std::unique_ptr<Lease> lease_;
};

} // namespace syclcache
