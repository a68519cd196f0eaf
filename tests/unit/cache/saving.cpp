// What the counters say that hits have saved. The entries here claim build times that dwarf a hit.
#include "cache/cache.hpp"
#include "os/machine.hpp"
#include "store/lease.hpp"
#include "store/store.hpp"
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "unit/forked.hpp"
#include "unit/scripted_builder.hpp"

#include <cstdlib>
#include <thread>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

struct Savings {
  Scratch scratch;
  Settings settings = settings_for(scratch / "root");
  Tree tree = Tree::open_or_create(settings.dir);
  DeviceProfile device = some_gpu();

  void store(const EntryDetails& details = {.build_time = 1h, .is_time_net = true}) const {
    const Key key = key_number(0);
    publish(tree, key.digest(), encode_entry(key, details, "code", ""), Existing::Replace, 0);
  }

  void hit() const {
    ScriptedBuilder builder;
    REQUIRE(Cache(settings).get_or_build(request_number(0), device, builder).outcome ==
            Outcome::Hit);
  }

  /// Returns the hours that were saved, and those that may have been.
  std::pair<long, long> hours() const {
    const auto hours_in = [this](Counter counter) {
      return std::chrono::round<std::chrono::hours>(os::Duration(read_counters(tree)[counter]))
          .count();
    };
    return {hours_in(Counter::TimeSaved), hours_in(Counter::TimeMaybeSaved)};
  }
};

/// Stands for precompile, whose compiler works in another process.
struct AheadBuilder final : Builder {
  bool load(Entry /*entry*/) override { return true; }
  bool build(std::string_view /*salt*/) override { return true; }
  BuildProduct read_back() override { return {Buffer("code")}; }
  void amend(EntryDetails& details) const override { details.build_time = 1h; }
};

} // namespace

TEST_CASE("a hit has saved time only if no other cache would have answered") {
  Savings savings;
  savings.store();
  savings.hit();
  CHECK(savings.hours() == std::pair(1L, 0L));
  // DPC++ does not keep OpenCL C that a program builds by itself.
  savings.device.dpcpp_has_cache = true;
  savings.hit();
  CHECK(savings.hours() == std::pair(2L, 0L));
  savings.device.driver_has_cache = true;
  savings.hit();
  CHECK(savings.hours() == std::pair(2L, 1L));
}

TEST_CASE("beside a driver's cache, a precompiled entry saves time once") {
  Savings savings;
  savings.device.driver_has_cache = true;
  AheadBuilder builder;
  for (int again = 0; again < 2; ++again) {
    Cache(savings.settings).build_ahead(request_number(0), {key_number(0)}, builder);
  }
  savings.hit();
  savings.hit();
  CHECK(savings.hours() == std::pair(1L, 1L));
}

TEST_CASE("the build time that an earlier release has recorded is not taken for a saving") {
  const Savings savings;
  savings.store({.build_time = 1h});
  savings.hit();
  CHECK(savings.hours() == std::pair(0L, 1L));
}

TEST_CASE("an entry's build time leaves out the time in which its thread did not compute") {
  const Savings savings;
  ScriptedBuilder builder;
  builder.while_building = [] { std::this_thread::sleep_for(50ms); };
  ask(savings.settings, builder);
  const os::Duration waited(read_counters(savings.tree)[Counter::BuildTime]);
  const auto entry = Store(savings.settings.dir, StoreAccess::Writable).find(key_number(0), false);
  CHECK(entry.value().details.build_time <= waited - 40ms);
}

TEST_CASE("a wait for another's build is no saving") {
  const Savings savings;
  auto lease = Lease::acquire(savings.tree, key_number(0).digest(), {1min, 1min});
  std::atomic<bool> has_missed = false;
  {
    const std::string name = lease_name(key_number(0).digest(), 0);
    const Interception interception([&](const Call& call) {
      has_missed = has_missed || call.path == name;
      return 0;
    });
    const std::jthread waiter([&] { ask(savings.settings); });
    while (!has_missed) {
      std::this_thread::sleep_for(1ms);
    }
    std::this_thread::sleep_for(200ms);
    savings.store({.build_time = 200ms, .is_time_net = true});
    lease.reset();
  }
  CHECK(read_counters(savings.tree)[Counter::Hits] == 1);
  CHECK(read_counters(savings.tree)[Counter::TimeSaved] == 0);
}

TEST_CASE("the hits of a forked child count, though it ends with _exit") {
  const Savings savings;
  savings.store();
  const auto hit = [&] {
    ScriptedBuilder builder;
    process_cache().get_or_build(request_number(0), savings.device, builder);
  };
  CHECK_FALSE(os::is_forked_child());
  // The child meets the cache only after the fork, and the grandchild inherits it.
  CHECK(Forked([&] {
          ::setenv("SYCLCACHE_DIR", savings.settings.dir.c_str(), 1);
          hit();
          Forked(hit).wait();
          hit();
        }).wait() == 0);
  CHECK(read_counters(savings.tree)[Counter::Hits] == 3);
}

} // namespace syclcache::test
