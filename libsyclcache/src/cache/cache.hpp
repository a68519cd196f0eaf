#pragma once

#include "cache/builder.hpp"
#include "cache/candidate.hpp"
#include "cache/device_profile.hpp"
#include "cache/pool_link.hpp"
#include "cache/reporting.hpp"
#include "config/settings.hpp"
#include "key/key.hpp"
#include "store/store.hpp"

#include <deque>
#include <functional>
#include <string>

// The entry to the cache on disk, through which the hooks, the linked library and the tools all
// build.

namespace syclcache {

struct LookupPlan;

/// A request, with the verdict on whether it can be cached.
struct CheckedRequest {
  BuildRequest request;
  /// If not empty, says why the request does not hold all that decides the result.
  std::string why_uncacheable;
};

/// Takes the result of a build in place of the stores. The key is empty if the build is
/// uncacheable.
using BuildReceiver = std::function<void(const Key&, Builder&, const BuildResult&)>;

/// Adds to a request for source the headers that it includes, as track_headers() does, and leaves
/// any other request alone. Returns why the headers cannot be tracked, or an empty string.
std::string track_source_headers(BuildRequest& request, const std::vector<Header>& embedded = {});

/// Looks a request up in the stores, and otherwise has it built and stores the result. Any failure
/// of the cache is a miss: only what the builder throws reaches the caller. It may be shared
/// between threads.
class Cache {
public:
  explicit Cache(Settings settings);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  const Settings& settings() const { return settings_; }

  /// Loads or builds a program for a device that is present. Entries that were precompiled for the
  /// device's target count too. If the request does not hold all that decides the result,
  /// `why_uncacheable` has the reason.
  BuildResult get_or_build(const BuildRequest& request, const DeviceProfile& device,
                           Builder& builder, std::string_view why_uncacheable = {},
                           const OnMiss& on_miss = {});

  /// Stores an entry which says that the request must not be cut again for this device. Then the
  /// next run compiles, and gets any error, in the build call itself. A failure is only logged.
  void veto_parts(const CuttableRequest& request, const DeviceProfile& device) noexcept;

  /// Makes exactly this entry ahead of time, unless it exists. An entry that another compiler made
  /// is replaced. It counts builds and stores, but no hits or misses.
  BuildResult build_ahead(const BuildRequest& request, const Candidate& entry, Builder& builder,
                          bool may_evict = true);

  /// Does the same for an entry that a running program may be about to ask for. The outcome is
  /// Absent if somebody else is building it. It evicts nothing, and counts no build. The lease is
  /// taken on the key that the program will ask for, even if the entry gets that of a target.
  BuildResult build_guess(const BuildRequest& request, const Candidate& entry, Builder& builder,
                          const Digest& programs_key);

  /// Makes this the cache of a worker, whose owner does the lookup and the storing. From now on
  /// every request is built, and its result goes to the receiver. No build may be running.
  void send_builds_to(BuildReceiver receiver) { receiver_ = std::move(receiver); }

  /// Returns whether workers are building ahead of this process.
  bool is_helped() { return pool_.is_helped(); }

  /// See PoolLink::note_allocation().
  void note_allocation(std::uint64_t bytes) noexcept { pool_.note_allocation(bytes); }

  /// Returns the writable store, and then the read-only ones.
  std::vector<const Store*> stores() const;

  /// Returns whether the settings allow an entry for a request of this size.
  bool admits(const BuildRequest& request) const;

  /// Returns the entry that build_ahead() would find, and counts and logs nothing. With
  /// `record_use`, the entry is marked as used, so that it is not the next to be evicted.
  std::optional<Entry> look_ahead(const Candidate& entry, bool record_use) const;

  /// Returns whether any store has an entry under the key, without reading it.
  bool has_file_for(const Key& key) const;

  /// Loads or builds with a caller's own compiler, of whose inputs only the key is known.
  BuildResult get_or_build(Key key, Builder& builder);

  /// Builds for a device that cannot be identified, and counts and logs the build as uncacheable.
  BuildResult build_uncached(std::string_view reason, Builder& builder);

  /// Makes and counts a call to a compiler that neither looks for an entry nor makes one.
  /// `why_uncacheable` is empty if the call is only a step of a request that was counted already.
  /// `call` returns whether it got as far as the compiler, and may run the host's own code: errno,
  /// exceptions and cancellation pass through. Returns why the mode denies the call, or an empty
  /// string if it was made.
  std::string build_directly(std::string_view why_uncacheable, const std::function<bool()>& call);

  /// Adds what was counted to the writable store's counters. Builds and destruction do so too.
  void flush_counters() noexcept;

  /// Saves the counters, and ends any building ahead.
  void note_exit() noexcept;

  /// Tells the cache that it is in a forked child. The parent will report what was counted so far.
  /// Such a child usually ends with `_exit` or a signal, so it saves its counters after each hit.
  void enter_forked_child() noexcept {
    tally_.take();
    flushes_each_hit_ = true;
  }

private:
  friend class Resolution;

  BuildResult resolve(const LookupPlan& plan, Builder& builder);
  BuildResult build_uncached(std::string_view reason, const LookupPlan& plan, Builder& builder);
  /// Lets a builder compile. With `is_watched`, it notes in the builder's
  /// compilation whether an input changes meanwhile.
  BuildResult run_build(const LookupPlan& plan, Builder& builder, bool is_watched);
  std::string salt(const LookupPlan& plan) const;
  void count_build(os::Duration build_time);
  void count_uncacheable(std::string_view reason);
  /// Saves the counters through the writable store's tree, if the caller has it open.
  void flush_counters(const std::optional<Tree>& tree) noexcept;
  static BuildResult deny(std::string_view reason);
  bool may_write() const;
  bool may_record() const { return may_write() && !settings_.dir.empty(); }

  Settings settings_;
  /// The writable store, then the read-only ones.
  std::deque<Store> stores_;
  Tally tally_;
  PoolLink pool_{settings_};
  BuildReceiver receiver_;
  std::atomic<bool> has_refreshed_profile_ = false;
  bool flushes_each_hit_ = false;
};

/// Returns the cache that this process's variables and config files describe. It is made on first
/// use and never destroyed, because hosts build and release programs from static destructors. Its
/// counters are saved at exit.
Cache& process_cache();

} // namespace syclcache
