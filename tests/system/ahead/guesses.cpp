// What is built ahead of a program, and that the program can use it.
#include "../parts.hpp"
#include "fixture.hpp"

#include <algorithm>
#include <list>

namespace syclcache::test {

TEST_CASE("a SYCL program's very first run uses guesses, and compiles each image once") {
  const AheadCache cache;
  Arguments program = many_kernels(40);
  program.insert(program.begin(), {"--summary", "--"});
  const os::ProcessResult result = run_ok(Stack::intel_cpu().wrap(cache.command("run", program)));
  CHECK_THAT(result.output, contains("40 kernels correct"));
  const Stats stats = cache.stats();
  CHECK(stats.used_ahead >= 5);
  CHECK(stats.builds + stats.used_ahead == 40);
  CHECK_THAT(result.errors, contains(concat(" built ahead (", stats.used_ahead, " used)")));
}

TEST_CASE("guessing is bounded by the misses, and what was only guessed is pruned first") {
  AheadCache cache;
  cache.variables["HOLD_FILE"] = cache.hold_file;
  const Observation seen = cache.run_with_pause(Stack::intel_cpu(), many_kernels(2));
  CHECK(seen.added.built_ahead <= 6);
  REQUIRE(cache.helpers_end_within(patience));

  const auto precompiled = cache.json("precompile", {"--target", "intel_gpu_tgllp", "--api",
                                                     "opencl", "--from-cache", "--dry-run"});
  CHECK(precompiled["pending"].integer() == 2);
  // This is room for two entries and the profile, each with its folder.
  expect_success(cache.cli("prune", {"--max-size", "42K"}));
  CHECK(observe(cache, Stack::intel_cpu(), many_kernels(2)).verdict() == "hit");
}

TEST_CASE("after a driver upgrade, ocloc builds what the profile names") {
  const AheadCache cache;
  const Arguments program = cache.client_of(6, {"--build-only"});
  cache.record_profile(Stack::debian12_gpu("pvc"), program);
  const Observation seen = cache.run_with_pause(Stack::sid_gpu(GENERATE("pvc", "bmg")), program);
  CHECK(seen.added.builds == 1);
  CHECK(seen.added.used_ahead == 5);
  CHECK(std::ranges::count_if(cache.json("list")["entries"].items(),
                              [](const Json& entry) { return !entry["target"].is_null(); }) == 5);
}

TEST_CASE("a profile from one driver gives right results on another") {
  const AheadCache cache;
  const Arguments program = cache.client_of(4);
  cache.record_profile(Stack::intel_cpu(), program);
  const Observation seen = cache.run_with_pause(Stack::pocl(), program);
  CHECK(seen.result.output == results_up_to(4));
  CHECK(seen.added.used_ahead == 3);
}

TEST_CASE("a guess is built with the settings and the headers that its key names") {
  AheadCache cache;
  const std::string source = cache.scratch.write(
      "second.cl", "#include <value.h>\nkernel void compute(global uint* out) {\n"
                   "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n");
  Arguments program = cache.client_of(1, {"--options", "-I headers"});
  program.push_back(source);
  cache.scratch.write("headers/value.h", "#ifndef VALUE\n#define VALUE 2\n#endif\n");
  cache.record_profile(Stack::pocl(), program);

  SECTION("a setting is new") {
    cache.variables["POCL_EXTRA_BUILD_FLAGS"] = "-DVALUE=7";
    const Observation seen = cache.run_with_pause(Stack::current_pocl(), program);
    CHECK(seen.result.output == result_line(1) + result_line(7));
    CHECK(seen.added.used_ahead == 1);
  }
  SECTION("the header has been edited") {
    cache.scratch.write("headers/value.h", "#define VALUE 9\n");
    const Observation seen = cache.run_with_pause(Stack::intel_cpu(), program);
    CHECK(seen.result.output == result_line(1) + result_line(9));
    CHECK(seen.added.used_ahead == 0);
    cache.scratch.write("headers/value.h", "#ifndef VALUE\n#define VALUE 2\n#endif\n");
    const Observation restored = observe(cache, Stack::intel_cpu(), program);
    CHECK(restored.result.output == results_up_to(2));
    CHECK(restored.verdict() == "hit");
  }
}

TEST_CASE("the other kernels of an image that was opened are built ahead") {
  const PartsFixture parts(GENERATE(Host::LevelZero, Host::GpuOpenCl));
  const AheadCache cache;
  const std::string steps = concat("image=", parts.cache.scratch / "plain.spv",
                                   " build kernel=10 hold=", cache.hold_file, every_kernel(3, 1));
  CAPTURE(parts.host);
  const Observation seen = cache.run_with_pause(parts.stack(), parts.program(steps));
  CHECK(seen.result.output == parts.play_bare(steps));
  CHECK(seen.added.used_ahead >= 3);
  CHECK(seen.added.builds <= 5);
}

TEST_CASE("a program that links the library is built ahead of too") {
  const AheadCache cache;
  Arguments program = {test_program("library/library_client"), "opencl"};
  for (int value = 1; value <= 20; ++value) {
    program.push_back(concat("p", value, " = source ", write_slow_kernel(cache.scratch, value, 4)));
  }
  os::Command command = Stack::intel_cpu().wrap(clean_command(cache.scratch, program));
  command.environment["SYCLCACHE_DIR"] = cache.root;
  command.environment["SYCLCACHE_AHEAD"] = "0";
  const std::string output = run_ok(command).output;
  for (const ListedEntry& entry : cache.entries()) {
    std::filesystem::remove(entry.path);
  }
  command.environment.erase("SYCLCACHE_AHEAD");
  CHECK(run_ok(command).output == output);
  CHECK(cache.stats().used_ahead > 0);
}

TEST_CASE("ranks share one pool, which builds while they wait for each other") {
  const AheadCache cache;
  const Arguments program = cache.client_of(12, {}, 10);
  cache.record_profile(Stack::intel_cpu(), program);
  write_file(cache.hold_file, "");
  std::list<os::ChildProcess> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    ranks.emplace_back(cache.run_command(Stack::intel_cpu(), program));
  }
  cache.wait_for_guesses();
  CHECK(cache.helpers().size() == 1);
  std::filesystem::remove(cache.hold_file);
  for (os::ChildProcess& rank : ranks) {
    CHECK(rank.wait(patience).output == results_up_to(12));
  }
  const Stats stats = cache.stats();
  CHECK(stats.builds == 1);
  CHECK(stats.built_ahead == 11);
  CHECK(stats.used_ahead == 11);
}

TEST_CASE("a guess evicts nothing that is in use, but takes the place of what is not") {
  AheadCache cache;
  const Arguments program = cache.client_of(3, {"--build-only"});
  const Stack stack = Stack::debian12_gpu("tgllp");
  cache.record_profile(stack, program);
  Arguments others = {"--build-only"};
  for (int value = 100; value < 104; ++value) {
    others.push_back(write_kernel(cache.scratch, value, 100'000));
  }
  os::Command filling = cache.run_command(stack, client(others));
  filling.environment["SYCLCACHE_AHEAD"] = "off";
  run_ok(filling);
  // After the program's own first entry, this leaves less room than guessing needs.
  const std::int64_t limit = cache.json("stats")["size"].integer() + (28 << 10);
  cache.variables["SYCLCACHE_MAX_SIZE"] = concat(limit);
  const std::vector<ListedEntry> before = cache.entries();

  SECTION("they are in use") {
    write_file(cache.hold_file, "");
    const os::ChildProcess child(cache.run_command(stack, program));
    wait_until([&] { return cache.stats().builds == 5; });
    std::this_thread::sleep_for(std::chrono::seconds(1));
    CHECK(cache.stats().evictions == 0);
  }
  SECTION("one has been idle for a month") {
    make_older(before.front().path, 30L * 24 * 3600);
    CHECK(cache.run_with_pause(stack, program).added.used_ahead == 2);
    CHECK_FALSE(exists(before.front().path));
    CHECK(exists(before.back().path));
  }
}

} // namespace syclcache::test
