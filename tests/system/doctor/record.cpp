// What plain `doctor` makes of the builds that a cache has lately seen, and the notice of a wait.
#include "store/lease.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/terminal.hpp"

#include <cstdio>

namespace syclcache::test {
namespace {

struct RecordFixture {
  Cache cache;
  Stack stack = Stack::intel_cpu();

  void build(Arguments arguments) const {
    arguments.insert(arguments.begin(), "--build-only");
    cache.run_ok(stack, client(arguments));
  }

  /// The record needs no driver, and the doctor is much quicker with none.
  Diagnosis diagnose() const {
    os::Command command = cache.command("doctor", {"--json", "--ocloc", "./absent"});
    command.environment["OCL_ICD_VENDORS"] = cache.scratch.folder("no-drivers");
    return Diagnosis(command);
  }
};

} // namespace

TEST_CASE_METHOD(RecordFixture,
                 "doctor sees that all builds are uncacheable, until something is cached") {
  CHECK_THAT(diagnose().all, contains("note recent_builds: no program has used this cache yet"));
  const std::string kernel = write_kernel(cache.scratch, 1);
  const std::string dated =
      cache.scratch.write("dated.cl", read_file(kernel) + "constant char t[] = __TIME__;");
  build({dated});
  CHECK_THAT(diagnose().problems,
             contains("nothing is being cached") && contains("__TIME__ in line 5 -- Take the"));

  build({kernel, dated});
  const Diagnosis mixed = diagnose();
  CHECK_THAT(mixed.problems, !contains("recent_builds"));
  CHECK_THAT(mixed.all, contains("note recent_builds: 2 of 3 recent builds left no entry"));

  build({dated, dated, dated, dated});
  CHECK_THAT(diagnose().problems, contains("nothing is being cached: 5 builds"));
  build({kernel});
  CHECK_THAT(diagnose().problems, !contains("recent_builds"));
}

TEST_CASE_METHOD(RecordFixture,
                 "doctor sees a key that differs at every run, but not variants in one") {
  Arguments variants;
  for (int value = 1; value <= 5; ++value) {
    variants.push_back(write_kernel(cache.scratch, value));
  }
  build(variants);
  CHECK_THAT(diagnose().all, contains("ok recent_builds: 5 misses, and 0 hits"));

  const auto run_with_seed = [&](int seed) {
    build({"--options", concat("-DSEED=", seed), variants[0]});
  };
  run_with_seed(1);
  run_with_seed(2);
  CHECK_THAT(diagnose().all, contains("note unused_entries: 3 runs of opencl_client"));
  run_with_seed(3);
  run_with_seed(4);
  CHECK_THAT(diagnose().problems, contains("5 runs of opencl_client in a row") &&
                                      contains("was '-DSEED=3', and is now '-DSEED=4'"));
  // This hit is within the hour, and so leaves no mark on its entry.
  run_with_seed(4);
  CHECK_THAT(diagnose().problems, !contains("unused_entries"));
}

TEST_CASE_METHOD(RecordFixture, "doctor sees a limit that holds nothing") {
  const std::string one = write_kernel(cache.scratch, 1, 40000);
  const auto limit = [&](std::uint64_t size) {
    cache.variables["SYCLCACHE_MAX_SIZE"] = concat(size);
  };
  SECTION("smaller than an entry") {
    limit(4096);
    CHECK_THAT(diagnose().problems,
               contains("limit: the size limit of 4 KiB holds no entry at all"));
    limit(16384);
    build({one});
    CHECK_THAT(diagnose().problems,
               contains("limit: opencl_client has to build at every run: an entry of"));
    limit(1 << 24);
    CHECK_THAT(diagnose().problems, !contains("opencl_client"));
    build({one});
    CHECK_THAT(diagnose().all, contains("ok recent_builds"));
    limit(20480);
    CHECK_THAT(diagnose().problems, contains("cannot hold an entry of"));
  }
  SECTION("smaller than a program's entries together") {
    const std::string two = write_kernel(cache.scratch, 2, 40000);
    build({one});
    limit(cache.entries().at(0).size * 3 / 2);
    build({two});
    CHECK_THAT(diagnose().all, contains("ok recent_builds"));
    build({one, two});
    CHECK_THAT(diagnose().problems,
               contains("evicted before their next use, and built again, 2 times"));
    build({two, two});
    CHECK_THAT(diagnose().all, contains("note limit: entries were evicted"));
  }
}

TEST_CASE_METHOD(RecordFixture,
                 "a program that waits long for another's build says so on a terminal") {
  const std::string kernel = write_kernel(cache.scratch, 1);
  build({kernel});
  const ListedEntry entry = cache.entries().at(0);
  REQUIRE(std::remove(entry.path.c_str()) == 0);
  auto lease = Lease::acquire(Tree::open_or_create(cache.root), Digest::from_hex(entry.key).value(),
                              {std::chrono::hours(1), std::chrono::hours(1)});
  PseudoTerminal terminal;
  os::ChildProcess waiter(
      cache.run_command(stack, {"sh", "-c", R"(exec "$@" 2>"$0")", terminal.path(),
                                test_program("opencl_client"), kernel}));
  wait_until([&] {
    return terminal.shown().find("syclcache: waiting for another process") != std::string::npos;
  });
  lease.reset();
  CHECK(expect_success(waiter.wait(patience)).output == result_line(1));
}

} // namespace syclcache::test
