// Every call of a program's request fails in turn: in a lookup, a store and an eviction.
#include "store/eviction.hpp"
#include "support/catch.hpp"
#include "unit/faults/sweep.hpp"

namespace syclcache::test {
namespace {

/// Each entry takes two blocks, and one for its shard.
constexpr std::uint64_t room_for_an_entry = 3 * block_size;

constexpr int wanted = 3;

Counters counters_or_zero(const std::string& root) {
  return Tree::open(root) ? counters_of(root) : Counters{};
}

struct RequestFixture {
  CacheFolder original;
  std::string root = original.root;
  Settings settings = settings_for(root);

  /// `evicted` is what goes if nothing fails.
  void sweep_expecting(Outcome outcome, const Numbers& evicted = {}) const {
    const CacheContents before(root);
    const Counters counted_before = counters_or_zero(root);
    const bool was_tidy = work_files_of(root).empty();
    RequestOutcome answer;
    const auto check = [&](const CacheCopy& copy, const Fault& fault) {
      const CacheContents after(copy.root);
      const Counters counted = counters_or_zero(copy.root);
      CAPTURE(answer.result.reason, after.sound, after.damaged);
      REQUIRE(answer.program == code_number(wanted));
      REQUIRE(lost(after.damaged, before.damaged).empty());
      REQUIRE(counted[Counter::Corrupt] <= before.damaged.size());
      // If the oldest entry cannot be removed, another has to make room.
      REQUIRE(lost(before.sound, after.sound).size() <= evicted.size());

      if (answer.result.outcome != Outcome::Hit && !fault.may_pass_for_absence()) {
        REQUIRE(
            (answer.result.stored ? after.sound.contains(wanted) : !answer.result.reason.empty()));
      }
      if (fault.is_harmless()) {
        REQUIRE(answer.result.outcome == outcome);
        REQUIRE(after.sound.contains(wanted));
        REQUIRE(lost(before.sound, after.sound) == evicted);
        REQUIRE(counted[Counter::Errors] == 0);
        REQUIRE(counted[outcome == Outcome::Hit ? Counter::Hits : Counter::Misses] > 0);
      } else if (fault.is_transient() && !fault.may_pass_for_absence()) {
        REQUIRE((answer.result.outcome == outcome || counted[Counter::Errors] > 0));
      }
      // If one call fails, only a failed removal may leave something for a later run to collect.
      if (fault.is_harmless() ||
          (was_tidy && fault.is_transient() && fault.step.call != "unlink")) {
        REQUIRE(work_files_of(copy.root) == std::vector<std::string>());
      }
      if (fault.persistence != Fault::Persistence::FillingDisk) {
        REQUIRE(counted[Counter::Stores] >= counted_before[Counter::Stores]);
        require_usage_is_not_forgotten(copy, fault, lost(after.sound, {wanted}).size());
      }
      require_next_runs_heal(copy);
    };
    sweep(
        original,
        {[&](const CacheCopy& copy) { answer = ask_for_code(settings_in(copy), wanted); }, check});
  }

  Settings settings_in(const CacheCopy& copy) const {
    Settings moved = settings;
    moved.dir = copy.root;
    return moved;
  }

  static void require_usage_is_not_forgotten(const CacheCopy& copy, const Fault& fault,
                                             std::size_t entries) {
    if (entries > 0 && !fault.may_pass_for_absence()) {
      REQUIRE(UsageTable(*Tree::open(copy.root)).estimated_disk_size() >=
              entries * room_for_an_entry);
    }
  }

  void require_next_runs_heal(const CacheCopy& copy) const {
    Settings next = settings_in(copy);
    // A lease that could be neither written nor removed is waited for this long.
    next.lease_takeover = std::chrono::milliseconds(2);
    REQUIRE(ask_for_code(next, wanted).program == code_number(wanted));
    REQUIRE(CacheContents(copy.root).sound.contains(wanted));
    const auto has_tag = [tag = concat(copy.root, "/v1/", cache_tag_name)] {
      return exists(tag) && read_file(tag).starts_with("Signature: ");
    };
    if (!has_tag()) {
      ask_for_code(next, wanted + 1);
      REQUIRE(has_tag());
    }
    require_stale_files_are_removed(copy.root);
  }
};

} // namespace

TEST_CASE_METHOD(RequestFixture, "any call of a hit may fail") {
  store_old_entries(root, {0, wanted});
  sweep_expecting(Outcome::Hit);
}

TEST_CASE_METHOD(RequestFixture, "any call may fail while a hit is copied from a read-only store") {
  const Scratch shared;
  store_old_entries(shared / "root", {wanted});
  store_old_entries(root, {0});
  settings.readonly_dirs = {shared / "root"};
  settings.copy_hits = true;
  sweep_expecting(Outcome::Hit);
  CHECK(CacheContents(shared / "root").sound == Numbers{wanted});
}

TEST_CASE_METHOD(RequestFixture, "any call of the first store in a new root may fail") {
  sweep_expecting(Outcome::Built);
}

TEST_CASE_METHOD(RequestFixture, "any call of a store that evicts may fail") {
  store_old_entries(root, {0, 1, 2});
  settings.max_size = 3 * room_for_an_entry;
  settings.max_size_source = LimitSource::Variable;
  sweep_expecting(Outcome::Built, {0});
}

TEST_CASE_METHOD(RequestFixture, "any call may fail while a dead builder's repair is taken over") {
  store_old_entries(root, {0, wanted});
  damage_entry(root, wanted);
  leave_dead_builder(root, wanted);
  sweep_expecting(Outcome::Built);
}

} // namespace syclcache::test
