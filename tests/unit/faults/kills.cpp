// A builder is killed before each of its calls: while it takes a lease or takes one over, in its
// heartbeat, in its publish, and while it lets go.
#include "os/file.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/random.hpp"
#include "unit/faults/sweep.hpp"
#include "unit/forked.hpp"

#include <map>
#include <thread>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

constexpr int wanted = 3;

/// Cuts the first write short, so that there is a step in the middle of the entry.
Interception::Observer halving_the_first_write(const CacheCopy& copy) {
  return [&copy, done = false](const Call& call) mutable {
    const bool is_first = !done && call.name == "write" && target_of(call, copy).ends_with(".tmp");
    done |= is_first;
    return is_first ? Interception::cut_short : 0;
  };
}

/// Of the leases, by path.
std::map<std::string, std::string> lease_lines(const CacheCopy& copy) {
  std::map<std::string, std::string> lines;
  for (int generation = 0; generation < 3; ++generation) {
    const std::string path = concat(path_of_entry(copy.root, wanted), ".lease.", generation);
    if (exists(path)) {
      lines[path] = read_file(path);
    }
  }
  return lines;
}

bool newest_lease_is_held(const CacheCopy& copy) {
  const auto lines = lease_lines(copy);
  return !lines.empty() &&
         !os::is_unlocked(*os::File::open(lines.rbegin()->first, os::Links::Refuse));
}

struct KillFixture {
  CacheFolder original;
  Settings settings = settings_for(original.root);
  /// Otherwise the next process comes after the death.
  bool next_one_waits = GENERATE(false, true);
  int waits = 0;

  void build_for_one_heartbeat(const CacheCopy& copy) const {
    Settings own = settings;
    own.dir = copy.root;
    own.lease_takeover = 8ms;
    ask_for_code(own, wanted, [&copy] {
      for (const auto first = lease_lines(copy); lease_lines(copy) == first;) {
        std::this_thread::sleep_for(200us);
      }
    });
  }

  /// The victim is stopped, and dies once the next process has to wait for it.
  void require_next_one_gets_through(const CacheCopy& copy, Forked& victim) {
    Settings next = settings;
    next.dir = copy.root;
    next.lease_wait = 20s;
    // A death shows by the lock, unless it came before the lease was written.
    const bool is_unwritten = std::ranges::any_of(
        lease_lines(copy), [](const auto& lease) { return lease.second.empty(); });
    next.lease_takeover = is_unwritten ? os::Duration(20ms) : 1h;

    const bool was_published = CacheContents(copy.root).sound.contains(wanted);
    std::map<std::string, int> polls;
    bool has_waited = false;
    const Interception interception([&](const Call& call) {
      if (call.name == "lock" && ++polls[target_of(call, copy)] == 4) {
        has_waited = true;
        victim.send(SIGKILL);
      }
      return 0;
    });
    bool built_under_lease = false;
    const RequestOutcome answer =
        ask_for_code(next, wanted, [&] { built_under_lease = newest_lease_is_held(copy); });
    REQUIRE(answer.program == code_number(wanted));
    REQUIRE(answer.result.outcome == (was_published ? Outcome::Hit : Outcome::Built));
    REQUIRE(built_under_lease == !was_published);
    waits += has_waited ? 1 : 0;
  }

  void kill_at_each_step(std::size_t evictions) {
    const CacheContents before(original.root);
    const CacheCopy untroubled(original);
    const std::vector<CallSite> steps = steps_of(
        untroubled, [&] { build_for_one_heartbeat(untroubled); },
        halving_the_first_write(untroubled));
    Random random;
    unsigned kills = 0;
    for (const CallSite& step : steps) {
      // A kill before one of these leaves what a kill before the next call does.
      const bool changes_nothing = step.call.starts_with("status") || step.call == "read" ||
                                   step.call == "list" || step.call == "close";
      if (!is_long_mode() &&
          (step.is_routine || changes_nothing || !random.one_in(trials_per_sample() / 4 + 1))) {
        continue;
      }
      CAPTURE(step.words(), next_one_waits);
      const CacheCopy copy(original);
      Forked victim([&] {
        StepMatcher matcher(step, copy);
        const auto halve = halving_the_first_write(copy);
        const Interception interception([&](const Call& call) {
          return matcher.matches(call) ? ::raise(SIGSTOP) : halve(call);
        });
        build_for_one_heartbeat(copy);
      });
      if (!victim.wait_until_stopped()) {
        // The number of heartbeats varies.
        REQUIRE(victim.wait() == 0);
        continue;
      }
      ++kills;
      REQUIRE(lost(CacheContents(copy.root).damaged, before.damaged).empty());
      if (!next_one_waits) {
        victim.kill();
      }
      require_next_one_gets_through(copy, victim);
      REQUIRE(victim.kill() == -SIGKILL);

      const CacheContents after(copy.root);
      REQUIRE(after.sound.contains(wanted));
      REQUIRE(after.damaged.empty());
      REQUIRE(lost(before.sound, after.sound).size() <= evictions);
      require_stale_files_are_removed(copy.root);
    }
    std::puts(concat(kills, " kills in a run of ", steps.size(), " calls").c_str());
    REQUIRE(kills * trials_per_sample() > 25);
    REQUIRE((waits > 0 || !next_one_waits));
  }
};

} // namespace

TEST_CASE_METHOD(KillFixture, "the first builder in a new root may be killed at any step") {
  kill_at_each_step(0);
}

TEST_CASE_METHOD(KillFixture, "a builder that evicts may be killed at any step") {
  store_old_entries(settings.dir, {0, 1, 2});
  // Room for three entries and their shards.
  settings.max_size = 9 * block_size;
  settings.max_size_source = LimitSource::Variable;
  kill_at_each_step(1);
}

TEST_CASE_METHOD(KillFixture, "a builder that takes over a repair may be killed at any step") {
  store_old_entries(settings.dir, {0, wanted});
  damage_entry(settings.dir, wanted);
  leave_dead_builder(settings.dir, wanted);
  kill_at_each_step(0);
}

} // namespace syclcache::test
