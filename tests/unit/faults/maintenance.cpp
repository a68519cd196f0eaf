// Every call of a repair, a prune and an import fails in turn.
#include "admin/catalog.hpp"
#include "admin/own_store.hpp"
#include "admin/prune.hpp"
#include "support/catch.hpp"
#include "transfer/pack/operations.hpp"
#include "unit/faults/sweep.hpp"

namespace syclcache::test {
namespace {

/// What the verb would report. An exception ends the command with its message.
template <class Work>
auto report_of(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    return {.errors = {error.what()}};
  }
}

admin::Verification repair(const std::string& root) {
  return report_of([&] { return admin::verify_cache(*admin::open_store(root), true); });
}

} // namespace

TEST_CASE("any call of a repair may fail") {
  const CacheFolder original;
  store_old_entries(original.root, {0, 1});
  damage_entry(original.root, 1);
  leave_dead_builder(original.root, 1);

  admin::Verification report;
  const auto check = [&](const CacheCopy& copy, const Fault& fault) {
    const CacheContents after(copy.root);
    CAPTURE(report.errors);
    REQUIRE(after.sound == Numbers{0});
    bool complains = !report.errors.empty();
    for (const admin::Problem& problem : report.problems) {
      complains |= problem.is_unreadable();
      REQUIRE((problem.is_unreadable() || problem.key == key_number(1).digest()));
      if (problem.repair != admin::Repair::None && !fault.may_pass_for_absence()) {
        REQUIRE(after.damaged.empty());
      }
    }
    if (fault.is_harmless()) {
      REQUIRE_FALSE(complains);
      REQUIRE(report.litter == 2);
    }
    if (!complains && !fault.may_pass_for_absence()) {
      REQUIRE(report.checked == 2);
      REQUIRE(after.damaged.empty());
    }
    if (!after.damaged.empty()) {
      REQUIRE(repair(copy.root).errors.empty());
      REQUIRE(CacheContents(copy.root).damaged.empty());
    }
    require_stale_files_are_removed(copy.root);
  };
  sweep(original, {.work = [&](const CacheCopy& copy) { report = repair(copy.root); },
                   .check = check,
                   .is_slow = true});
}

TEST_CASE("any call of a prune may fail") {
  const CacheFolder original;
  store_old_entries(original.root, {0, 1});

  // Room for one entry and its shard; or an age between those of the two.
  const admin::PrunePolicy policy = GENERATE(
      admin::PrunePolicy{.max_size = 3 * block_size},
      admin::PrunePolicy{.used_before = os::now() - std::chrono::hours(2 * entry_count - 1)});
  const auto prune = [&policy](const CacheCopy& copy) {
    return report_of(
        [&] { return admin::prune_cache(*admin::open_store(copy.root), policy, false); });
  };
  admin::Pruning report;
  const auto check = [&](const CacheCopy& copy, const Fault& fault) {
    const CacheContents after(copy.root);
    CAPTURE(report.errors, after.sound);
    REQUIRE(after.sound.contains(1));
    REQUIRE(report.removed <= 2 - after.sound.size());
    REQUIRE((report.errors.empty() || !fault.is_harmless()));
    if (report.errors.empty() && !fault.may_pass_for_absence()) {
      REQUIRE(report.removed == 1);
    }
    if (after.sound.contains(0)) {
      REQUIRE(prune(copy).removed == 1);
      REQUIRE(CacheContents(copy.root).sound == Numbers{1});
    }
  };
  sweep(original, {.work = [&](const CacheCopy& copy) { report = prune(copy); },
                   .check = check,
                   .is_slow = true});
}

TEST_CASE("any call of an import may fail") {
  const CacheFolder original;
  {
    const Scratch sender;
    store_old_entries(sender / "root", {1, 2, 3});
    transfer::PackSink sink(original / "pack");
    transfer::export_pack(sender / "root", {}, transfer::Inputs::Keep, sink);
  }
  // Of the pack's entries one is there, one is damaged and one is missing.
  store_old_entries(original.root, {0, 1, 2});
  damage_entry(original.root, 2);
  const Numbers all = {0, 1, 2, 3};

  Settings settings = settings_for(original.root);
  const auto import_into = [&settings](const CacheCopy& copy) {
    settings.dir = copy.root;
    return report_of([&] { return transfer::import_pack(settings, copy / "pack"); });
  };
  transfer::ImportReport report;
  bool pack_was_unreadable = false;
  const auto check = [&](const CacheCopy& copy, const Fault& fault) {
    const CacheContents after(copy.root);
    CAPTURE(report.errors, after.sound);
    pack_was_unreadable |= fault.step.call == "read" && fault.step.target == "./pack";
    REQUIRE(lost({0, 1}, after.sound).empty());
    REQUIRE(lost(after.damaged, {2}).empty());
    // The pack is not blamed.
    REQUIRE(report.damaged == 0);
    REQUIRE_THAT(join(report.errors, " "), !contains("damaged"));
    REQUIRE(report.complete == report.errors.empty());
    REQUIRE((report.complete || !fault.is_harmless()));
    if (after.sound != all) {
      REQUIRE((!report.complete || fault.may_pass_for_absence()));
      REQUIRE(import_into(copy).complete);
      REQUIRE(CacheContents(copy.root).sound == all);
    }
    require_stale_files_are_removed(copy.root);
  };
  sweep(original, {[&](const CacheCopy& copy) { report = import_into(copy); }, check});
  CHECK((pack_was_unreadable || trials_per_sample() > 1));
}

} // namespace syclcache::test
