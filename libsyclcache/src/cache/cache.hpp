#pragma once

#include "cache/builder.hpp"
#include "cache/candidate.hpp"
#include "cache/device_profile.hpp"
#include "cache/tally.hpp"
#include "config/settings.hpp"
#include "key/key.hpp"
#include "store/store.hpp"

#include <deque>
#include <functional>
#include <string>

namespace syclcache {

struct Plan;

/// The one way to get a program built. Any failure of the cache is a miss: only what the builder
/// throws reaches the caller. It may be shared between threads.
class Cache {
public:
  explicit Cache(Settings settings);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  const Settings& settings() const { return settings_; }

  /// For a device that is present. Precompiled entries for its target count too. If the request
  /// does not say all that decides the result, `why_uncacheable` has the reason.
  BuildResult get_or_build(const BuildRequest& request, const DeviceProfile& device,
                           Builder& builder, std::string_view why_uncacheable = {});

  /// Makes this very entry ahead of time, unless it is there. One that another compiler made is
  /// replaced. It counts builds and stores, but no hits or misses.
  BuildResult build_ahead(const BuildRequest& request, const Candidate& entry, Builder& builder,
                          bool may_evict = true);

  /// What build_ahead() would find, with nothing counted or logged. With `record_use`, the entry is
  /// not the next to be evicted.
  std::optional<Entry> look_ahead(const Candidate& entry, bool record_use) const;

  /// For a caller's own compiler, of whose inputs we know only the key.
  BuildResult get_or_build(Key key, Builder& builder);

  /// For a build of which not even the device is known. It only builds, and counts and logs that.
  BuildResult build_uncached(std::string_view reason, Builder& builder);

  /// For a call to a compiler that neither looks for an entry nor makes one. `why_uncacheable` is
  /// empty if it is only a step of a request that was counted already. `call` returns whether it
  /// got as far as the compiler, and may run the host's own code: errno, exceptions and
  /// cancellation pass through. Returns why the mode denies the call, or nothing if it was made.
  std::string build_directly(std::string_view why_uncacheable, const std::function<bool()>& call);

  /// Adds what was counted to the writable store's counters. Builds and destruction do so too.
  void flush_counters() noexcept;

  /// Tells the cache that it is in a forked child. The parent will report what was counted so far.
  /// Such a child usually ends with `_exit` or a signal, so it saves its counters after each hit.
  void enter_forked_child() noexcept {
    tally_.take();
    flushes_each_hit_ = true;
  }

private:
  friend class Resolution;

  BuildResult resolve(const Plan& plan, Builder& builder);
  BuildResult build_uncached(std::string_view reason, const Plan& plan, Builder& builder);
  /// Lets a builder compile. With `is_watched`, it notes in the builder's
  /// compilation whether an input changes meanwhile.
  BuildResult run_build(const Plan& plan, Builder& builder, bool is_watched);
  std::string salt(const Plan& plan) const;
  void count_build(os::Duration build_time);
  void count_uncacheable(std::string_view reason);
  /// Through the writable store's tree, if the caller has it open.
  void flush_counters(const std::optional<Tree>& tree) noexcept;
  static BuildResult deny(std::string_view reason);
  bool may_write() const;
  bool may_record() const { return may_write() && !settings_.dir.empty(); }

  Settings settings_;
  /// The writable one, then the read-only ones.
  std::deque<Store> stores_;
  Tally tally_;
  bool flushes_each_hit_ = false;
};

} // namespace syclcache
