// Every call fails in turn while DPC++'s cache is being repaired.
#include "admin/catalog.hpp"
#include "admin/dpcpp/tree.hpp"
#include "support/catch.hpp"
#include "unit/dpcpp_item.hpp"
#include "unit/faults/sweep.hpp"

namespace syclcache::test {
namespace {

const std::string sound_binary = number(1) + record(some_binary);

void add(const std::string& root, const Item& item, int position, const std::string& binary) {
  const std::string stem = concat(root, '/', item.folder(), position);
  write_file(stem + ".src", item.source());
  write_file(stem + ".bin", binary);
  write_file(stem + "_access_time.txt", "1700000000000000000");
}

bool has_at(const std::string& root, const Item& item, int position) {
  const std::string stem = concat(root, '/', item.folder(), position);
  return exists(stem + ".src") && read_file(stem + ".src") == item.source() &&
         exists(stem + ".bin") && read_file(stem + ".bin") == sound_binary;
}

admin::Verification verify(const std::string& root, bool repair) {
  try {
    return admin::verify_cache(*admin::open_dpcpp_tree(root), repair);
  } catch (const std::runtime_error& error) {
    return {.errors = {error.what()}};
  }
}

bool leaves_work_undone(const admin::Verification& report) {
  return !report.errors.empty() ||
         std::ranges::any_of(report.problems, [](const admin::Problem& problem) {
           return problem.repair == admin::Repair::None;
         });
}

/// Returns how many there are.
int make_locks_stale(const std::string& root) {
  int count = 0;
  for (const std::string& file : files_under(root)) {
    if (file.ends_with(".lock")) {
      make_older(concat(root, '/', file), 86'400);
      ++count;
    }
  }
  return count;
}

} // namespace

TEST_CASE("any call of a repair of DPC++'s cache may fail") {
  const Item untouched{.options = "-O2"};
  const Item hidden;
  const CacheFolder original;
  add(original.root, untouched, 0, sound_binary);
  add(original.root, hidden, 0, sound_binary.substr(0, 20));
  add(original.root, hidden, 1, sound_binary);
  original.write("root/cache_size.txt", "1");

  admin::Verification report;
  const auto check = [&](const CacheCopy& copy, const Fault& fault) {
    CAPTURE(report.errors, files_under(copy.root));
    REQUIRE(has_at(copy.root, untouched, 0));
    const bool hidden_is_whole = has_at(copy.root, hidden, 0) || has_at(copy.root, hidden, 1);
    // Its two files move one by one, and a lasting fault keeps the first from moving back.
    REQUIRE((hidden_is_whole ||
             (fault.persistence == Fault::Persistence::Permanent && !report.errors.empty())));

    const int locks = make_locks_stale(copy.root);
    if (fault.is_harmless()) {
      REQUIRE_FALSE(leaves_work_undone(report));
    }
    if (!leaves_work_undone(report) && !fault.may_pass_for_absence()) {
      REQUIRE(has_at(copy.root, hidden, 0));
      REQUIRE(locks == 0);
    }
    if (leaves_work_undone(report) || fault.may_pass_for_absence()) {
      REQUIRE_FALSE(leaves_work_undone(verify(copy.root, true)));
    }
    REQUIRE_FALSE(leaves_work_undone(verify(copy.root, false)));
    REQUIRE(has_at(copy.root, untouched, 0));
    REQUIRE(has_at(copy.root, hidden, 0) == hidden_is_whole);
  };
  sweep(original, {.work = [&](const CacheCopy& copy) { report = verify(copy.root, true); },
                   .check = check,
                   .is_slow = true});
}

} // namespace syclcache::test
