// A hit cannot be told from a build: tests/programs/transcript prints the same bare, cold and warm.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"
#include "support/sanitizers.hpp"

#include <cstdio>

namespace syclcache::test {
namespace {

struct Driver {
  Stack stack;
  bool runs_kernels = true;
  os::Environment variables;
};

Driver simulated(Stack stack, os::Environment variables = {}) {
  return {std::move(stack), false, std::move(variables)};
}

/// Intel's OpenCL on top of Level Zero.
Driver leo(os::Environment variables = {}) {
  variables["EnableLEO"] = "1";
  return simulated(Stack::sid_gpu("pvc"), std::move(variables));
}

Driver three_gpus() {
  return simulated(Stack::sid_gpu("pvc"), {{"CreateMultipleRootDevices", "3"}});
}

/// The first device is of another kind than the other two.
Driver three_pocl_devices() {
  return {Stack::pocl(), true, {{"POCL_DEVICES", "basic pthread pthread"}}};
}

/// Build logs name temporary files, so those of two real builds differ.
std::string without_logs(const std::string& transcript) {
  std::vector<std::string> lines = split(transcript, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("log: "); });
  return join(lines, "\n");
}

struct Transcripts {
  Driver driver;
  Cache cache{.variables = driver.variables};

  Arguments program(const std::string& scenario) const {
    return {test_program("opencl_transcript"), scenario, driver.runs_kernels ? "run" : "build-only",
            test_program("add_constant.spv")};
  }

  std::string bare(const std::string& scenario) const {
    os::Command command = clean_command(cache.scratch, program(scenario));
    command.environment.insert(driver.variables.begin(), driver.variables.end());
    return run_ok(driver.stack.wrap(command)).output;
  }

  std::string cached(const std::string& scenario) const {
    return cache.run_ok(driver.stack, program(scenario)).output;
  }

  /// For a scenario that need not hit. Returns the bare transcript.
  std::string check_as_bare(const std::string& scenario) const {
    CAPTURE(scenario);
    std::string expected = without_logs(bare(scenario));
    CHECK(without_logs(cached(scenario)) == expected);
    CHECK(without_logs(cached(scenario)) == expected);
    return expected;
  }

  /// Returns the warm transcript. Builds that fail are made again each time.
  std::string check_alike(const std::string& scenario, int failing_builds = 0) const {
    CAPTURE(scenario);
    const std::string cold = cached(scenario);
    const Stats after_cold = cache.stats();
    std::string warm = cached(scenario);
    CHECK(without_logs(cold) == without_logs(bare(scenario)));
    // Equal GPUs share one log, where a real build gives each its own.
    const bool one_log = !driver.variables.contains("CreateMultipleRootDevices");
    CHECK((one_log ? warm : without_logs(warm)) == (one_log ? cold : without_logs(cold)));
    const Stats after_warm = cache.stats();
    CHECK(after_warm.builds - after_cold.builds == failing_builds);
    CHECK(after_warm.hits > after_cold.hits);
    CHECK(after_warm.rejected == 0);
    return warm;
  }
};

void check_source_scenarios(const Driver& driver, bool is_leo = false) {
  const Transcripts transcripts{driver};
  CHECK_THAT(transcripts.check_alike("queries"), contains("argument name: out"));
  if (is_leo) {
    // LEO builds a program that has kernels, and then crashes in them, also bare.
    CHECK_THAT(transcripts.check_alike("reload"), contains("size: 4"));
  } else {
    CHECK_THAT(transcripts.check_alike("rebuild", 1), contains("with a kernel alive: -59"));
  }
  // LEO ignores the list of devices.
  CHECK_THAT(transcripts.check_alike("lifetime", is_leo ? 1 : 0),
             contains(is_leo ? "wrong count: 0" : "wrong count: -30"));
  CHECK_THAT(transcripts.check_alike("release"), contains("gone after the kernel: 1"));
  CHECK_THAT(transcripts.check_alike("callbacks"), contains("build: 0"));
  CHECK_THAT(transcripts.check_alike("links"), contains("the log has the warning: 1"));

  // Its library is a hit, and goes into a link that is new.
  const Stats before = transcripts.cache.stats();
  CHECK(without_logs(transcripts.cached("relink")) == without_logs(transcripts.bare("relink")));
  CHECK(transcripts.cache.stats().builds - before.builds == 2);
}

void check_spirv_scenarios(const Driver& driver) {
  const Transcripts transcripts{driver};
  transcripts.check_alike("spirv");
  // Intel's GPU drivers leave all the work to the link. Others have an entry for each compile.
  const bool compiles = driver.runs_kernels;
  CHECK(transcripts.cache.entries().size() == (compiles ? 6 : 4));
  CHECK_THAT(transcripts.check_as_bare("spirv-object"),
             contains(compiles ? "SPIR-V 1.9: -15" : "SPIR-V 1.9: 0"));
  // After a hit on the compile, these need the real object.
  transcripts.check_as_bare("spirv-relink");
  transcripts.check_as_bare("late-constant");
}

} // namespace

TEST_CASE("queries answer alike after a build and after a hit on PoCL") {
  check_source_scenarios({Stack::pocl()});
  Transcripts{{Stack::pocl()}}.check_alike("revival");
}

TEST_CASE("queries answer alike after a build and after a hit on Intel's CPU runtime", "[asan]") {
  check_source_scenarios({Stack::intel_cpu()});
  check_spirv_scenarios({Stack::intel_cpu()});
}

TEST_CASE("queries answer alike after a build and after a hit on the current GPU driver") {
  const Driver driver = simulated(Stack::sid_gpu("pvc"));
  check_source_scenarios(driver);
  check_spirv_scenarios(driver);
  Transcripts{driver}.check_alike("revival");
}

TEST_CASE("queries answer alike after a build and after a hit on Debian 12's GPU driver") {
  // It cannot build OpenCL C 3.0 for its simulated PVC.
  check_source_scenarios(simulated(Stack::debian12_gpu("tgllp")));
  check_spirv_scenarios(simulated(Stack::debian12_gpu("pvc")));
}

TEST_CASE("queries answer alike after a build and after a hit on LEO") {
  // For this GPU it is the default.
  check_source_scenarios(simulated(Stack::sid_gpu("cri")), true);
  check_spirv_scenarios(leo());
}

TEST_CASE("LEO has all of a context's GPUs in a program that hit for some") {
  const Transcripts transcripts{leo({{"CreateMultipleRootDevices", "3"}})};
  transcripts.check_alike("devices-2-3");
  transcripts.check_alike("two-steps");
}

TEST_CASE("a GPU accepts the same launches after a build and after a hit") {
  const std::string driver = GENERATE("current", "Debian 12", "LEO");
  CAPTURE(driver);
  // The other GPUs that Debian 12's driver simulates accept no launch at all.
  const Transcripts transcripts{driver == "LEO"       ? leo()
                                : driver == "current" ? simulated(Stack::sid_gpu("pvc"))
                                                      : simulated(Stack::debian12_gpu("tgllp"))};
  const std::string bare = transcripts.check_as_bare("standards");
  CHECK(transcripts.cache.stats().builds == 8);
  CHECK_THAT(bare, contains("global variables: 24"));
  CHECK_THAT(bare, contains(driver == "LEO" ? "linked, uneven: -54" : "linked, uneven: 0"));
  CHECK_THAT(bare, contains("with an old object, even: 0\nwith an old object, uneven: -54"));

  // Its objects are hits, and go into a real link.
  transcripts.check_as_bare("standards-relinked");
  CHECK(transcripts.cache.stats().builds == 9);
}

TEST_CASE("building for a second device keeps the variables of the first") {
  const Transcripts transcripts{{Stack::intel_cpu()}};
  CHECK_THAT(
      transcripts.check_alike("counters"),
      contains("first: 3\nsecond: 1\nsecond, a clone: 2\nsecond, from a buffer: 3\nfirst: 4"));
}

TEST_CASE("a release callback waits for the last launch of a program that was a hit", "[asan]") {
  const Transcripts transcripts{{Stack::pocl()}};
  Arguments program = transcripts.program("release-callback");
  // The first layer of the list lies next to the driver.
  program.insert(program.begin(), {"sh", "-c", R"(OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@")",
                                   test_program("librelease_layer.so")});
  for (int pass = 0; pass < 2; ++pass) {
    CHECK_THAT(transcripts.cache.run_ok(transcripts.driver.stack, program).output,
               contains("before the launch: 0\nreleased after it: 1"));
  }
  CHECK(transcripts.cache.stats().hits == 1);
}

// The leak checker cannot show this, since it has to excuse what these drivers allocate.
TEST_CASE("the layer gives back every program and kernel that it takes from the driver") {
  const bool is_pocl = GENERATE(false, true);
  const Transcripts transcripts{{is_pocl ? Stack::pocl() : Stack::intel_cpu()}};
  Arguments scenarios = {"queries", "rebuild", "lifetime", "callbacks", "links", "relink"};
  if (!is_pocl) {
    scenarios.insert(scenarios.end(), {"spirv-object", "spirv-relink", "late-constant"});
  } else if (!is_long_mode()) {
    scenarios = {"queries"};
  }
  for (const std::string& scenario : scenarios) {
    Arguments program = transcripts.program(scenario);
    program.insert(program.begin(), {"sh", "-c", R"(OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@")",
                                     test_program("libcounting_layer.so")});
    for (const char* pass : {"cold", "warm"}) {
      CAPTURE(is_pocl, scenario, pass);
      CHECK_THAT(transcripts.cache.run_ok(transcripts.driver.stack, program).errors,
                 contains("references left: 0 to programs, 0 to kernels"));
    }
  }
  CHECK(transcripts.cache.stats().hits >= std::ssize(scenarios));
}

TEST_CASE("a child that is forked during a build does not wait for it") {
  const Transcripts transcripts{{Stack::intel_cpu()}};
  CHECK_THAT(transcripts.cached("fork-during-build"), contains("the child's status: 0\nbuild: 0"));
}

TEST_CASE("require-hit lets no compile of SPIR-V through") {
  Transcripts transcripts{{Stack::intel_cpu()}};
  transcripts.cached("spirv-relink");
  const Stats before = transcripts.cache.stats();
  transcripts.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK_THAT(transcripts.cached("spirv-relink"), contains("result: 5"));
  CHECK_THAT(transcripts.cached("spirv-object"), contains("with a wrong option: -15"));
  const os::ProcessResult late = run(transcripts.cache.run_command(
      transcripts.driver.stack, transcripts.program("late-constant")));
  CHECK_THAT(late.output, contains("clLinkProgram failed with -17"));
  CHECK(transcripts.cache.stats().builds == before.builds);
}

TEST_CASE("what Intel's CPU runtime keeps of a program's first build is not stored as its second") {
  const Transcripts transcripts{{Stack::intel_cpu()}};
  for (int pass = 0; pass < 2; ++pass) {
    CHECK_THAT(transcripts.cached("reload"), contains("size: 2\nbuild: 0\nsize: 4"));
    CHECK_THAT(transcripts.cached("respecialize"), contains("result: 22"));
    CHECK_THAT(transcripts.cached("build-object"), contains("size: 4"));
    CHECK(transcripts.cache.stats().builds == 6);
  }
}

TEST_CASE("the GPU driver's own cache does not answer with the code of other headers") {
  const Transcripts transcripts{simulated(Stack::sid_gpu("pvc"))};
  Arguments program = transcripts.program("spaced-include");
  program.insert(program.begin(), {"env", "NEO_CACHE_PERSISTENT=1",
                                   "NEO_CACHE_DIR=" + transcripts.cache.scratch.folder("own")});
  CHECK_THAT(transcripts.cache.run_ok(transcripts.driver.stack, program).output,
             contains("size: 2\nbuild: 0\nsize: 4"));
  CHECK(transcripts.cache.entries().size() == 2);
}

TEST_CASE("the current GPU driver's own cache tells constants apart, so those builds are stored") {
  const Stack stack = Stack::sid_gpu("pvc");
  const Cache cache;
  const std::string own = cache.scratch.folder("own");
  std::vector<std::size_t> own_files;
  for (const char* value : {"8", "9"}) {
    cache.run_ok(stack, {"env", "NEO_CACHE_PERSISTENT=1", "NEO_CACHE_DIR=" + own,
                         test_program("opencl_client"), "--build-only", "--constant", "1", value,
                         test_program("add_constant.spv")});
    own_files.push_back(files_under(own).size());
  }
  CHECK(own_files[1] == own_files[0] + 1);
  CHECK(cache.entries().size() == 2);
}

TEST_CASE("the cache of Debian 12's GPU driver tells headers and constants apart") {
  const Transcripts transcripts{simulated(Stack::debian12_gpu("pvc"))};
  const std::string own = transcripts.cache.scratch.folder("cl_cache");
  CHECK_THAT(transcripts.cached("spaced-include"), contains("size: 2\nbuild: 0\nsize: 4"));
  const std::size_t before = files_under(own).size();
  transcripts.cached("respecialize");
  CHECK(files_under(own).size() == before + 2);
  CHECK(transcripts.cache.entries().size() == 4);
}

TEST_CASE("a call that fails gets the callbacks that the driver would make") {
  const bool on_pocl = GENERATE(true, false);
  const Transcripts transcripts{{on_pocl ? Stack::pocl() : Stack::intel_cpu()}};
  for (const std::string scenario : {"wrong-option", "failed-link"}) {
    // Intel's CPU runtime reads freed memory when it refuses a link's options, also bare.
    if (is_sanitized() && !on_pocl && scenario == "failed-link") {
      continue;
    }
    const std::string bare = transcripts.bare(scenario);
    CHECK_THAT(bare, contains("callbacks: 1"));
    CHECK(transcripts.cached(scenario) == bare);
    CHECK(transcripts.cached(scenario) == bare);
  }
}

TEST_CASE("a clone of a kernel answers alike after a build and after a hit") {
  const Transcripts transcripts{GENERATE(as<bool>(), false, true)
                                    ? Driver{Stack::intel_cpu()}
                                    : simulated(Stack::sid_gpu("pvc"))};
  CHECK_THAT(transcripts.check_alike("clone"), contains("program: 1\nargument name: out"));
}

TEST_CASE("PoCL survives a build of what it has linked") {
  CHECK_THAT(Transcripts{{Stack::pocl()}}.check_alike("build-linked"), contains("linked: 0"));
}

TEST_CASE("a build of SPIR-V that was given as a binary is counted, and require-hit denies it") {
  Transcripts transcripts{simulated(Stack::debian12_gpu("pvc"))};
  CHECK_THAT(transcripts.cached("spirv-as-binary"), contains("build: 0"));
  CHECK(transcripts.cache.stats().builds == 1);
  CHECK(transcripts.cache.stats().uncacheable == 1);
  transcripts.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK_THAT(transcripts.cached("spirv-as-binary"), contains("build: -11"));
  CHECK(transcripts.cache.stats().builds == 1);
}

TEST_CASE("extension functions that take a program work after a hit") {
  const std::string warm = Transcripts{{Stack::intel_cpu()}}.check_alike("variables");
  CHECK_THAT(warm, contains("variable: 0\nits size: 4"));
  CHECK_THAT(warm, contains("result: 30"));
}

TEST_CASE("a sub-device shares its parent's entry") {
  const Transcripts transcripts{
      {GENERATE(as<bool>(), false, true) ? Stack::intel_cpu() : Stack::pocl()}};
  transcripts.cached("whole");
  CHECK_THAT(transcripts.check_alike("sub-devices"), contains("result: 6"));
  CHECK(transcripts.cache.stats().builds == 1);
}

TEST_CASE("threads that build two programs at once build each once") {
  const Transcripts transcripts{{Stack::intel_cpu()}};
  CHECK_THAT(transcripts.check_alike("concurrent"), contains("result: 41"));
  CHECK(transcripts.cache.stats().builds == 2);
}

TEST_CASE("among unlike devices only the kinds without an entry are built for") {
  const Transcripts transcripts{three_pocl_devices()};
  transcripts.check_alike("devices-2-3");
  CHECK(transcripts.cache.stats().builds == 1);
  transcripts.check_alike("devices-1-2");
  CHECK(transcripts.cache.stats().builds == 2);
  transcripts.check_alike("whole");
  CHECK(transcripts.cache.stats().builds == 2);
}

TEST_CASE("a program that is built for devices 1 and 2, then 2 and 3, runs on all") {
  const Transcripts transcripts{three_pocl_devices()};
  std::vector<std::int64_t> builds;
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<std::string> lines = split(transcripts.cached("two-steps"), "\n");
    CHECK(std::count(lines.begin(), lines.end(), "  result: 7") == 3);
    builds.push_back(transcripts.cache.stats().builds);
  }
  CHECK(builds[1] == builds[0]);
  CHECK(transcripts.cache.entries().size() == 2);
}

TEST_CASE("a compile or a failure for one device leaves what the others have") {
  // PoCL itself aborts in the link of objects that were compiled in turn.
  const auto check_as_bare = [](const char* scenario, const char* expected) {
    const Transcripts transcripts{three_gpus()};
    CHECK_THAT(transcripts.check_as_bare(scenario), contains(expected));
    CHECK(transcripts.cache.stats().hits > 0);
  };
  constexpr char all_built[] = "status: 0\nstatus: 0\nstatus: 0\nkernel: 0";
  check_as_bare("compile-in-turn", all_built);
  check_as_bare("retry-on-one-device", all_built);
  check_as_bare("header-for-one-device", "header: -15\nstatus: 0");
  check_as_bare("build-then-compile-spirv", "compile: 0\nstatus: 0");
}

TEST_CASE("a device keeps its code when a header changes before the build for another") {
  const Transcripts transcripts{three_gpus()};
  CHECK_THAT(transcripts.check_as_bare("edit-between-devices"),
             contains("compile: 0\nstatus: 0\nbuild: 0\nsize: 2\nsize: 4"));
  CHECK_THAT(transcripts.check_as_bare("typo-between-devices"),
             contains("with a typo: -11\nwithout it: 0\nsize: 2\nsize: 4"));
}

TEST_CASE(
    "a build that was denied leaves the other devices their code, and later ones their hits") {
  Transcripts transcripts{three_gpus()};
  transcripts.cached("build-three-times");
  for (const ListedEntry& entry : transcripts.cache.entries()) {
    if (read_file(entry.path).find("-DN=4") != std::string::npos) {
      REQUIRE(std::remove(entry.path.c_str()) == 0);
    }
  }
  transcripts.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK_THAT(transcripts.cached("build-three-times"),
             contains("first: 0\nsecond: -11\nstatus: 0\nsize: 2\nthird: 0\nsize: 2"));
}

TEST_CASE("a build that cannot be cached leaves another device its hit") {
  const Transcripts transcripts{three_gpus()};
  constexpr char scenario[] = "untrackable-between-devices";
  const std::string bare = transcripts.bare(scenario);
  CHECK_THAT(bare, contains("size: 2\nsize: 4\nsize: 8"));
  CHECK(transcripts.cached(scenario) == bare);
  CHECK(transcripts.cached(scenario) == bare);
  CHECK(transcripts.cache.stats().hits == 2);
}

TEST_CASE("compiles and links for unlike devices are cached") {
  const Transcripts transcripts{three_pocl_devices()};
  CHECK_THAT(transcripts.check_alike("relink"), contains("result: 22"));
  // Each of two compiles and two links fills an entry for both kinds.
  CHECK(transcripts.cache.stats().stores == 8);
  CHECK(transcripts.cache.stats().builds == 4);
}

TEST_CASE("equal GPUs share one entry in any combination", "[asan]") {
  const Transcripts transcripts{three_gpus()};
  transcripts.check_alike("devices-1-2");
  CHECK_THAT(transcripts.cached("devices-2-3"), contains("kernel: 0"));
  transcripts.check_alike("whole");
  CHECK(transcripts.cache.stats().builds == 1);
  transcripts.check_alike("two-steps");
  transcripts.check_alike("lifetime");
  CHECK(transcripts.cache.stats().builds == 3);
}

TEST_CASE("handles that outlive main, and forks during a build, end cleanly under ASan") {
  const Stack stack = Stack::pocl();
  // In a build with sanitizers every program has them, and the leaks of PoCL are suppressed.
  const std::string program =
      test_program(is_sanitized() ? "opencl_transcript" : "opencl_transcript_asan");
  Cache cache;
  if (!is_sanitized()) {
    cache.variables = {{"ASAN_OPTIONS", "detect_leaks=0"}};
  }
  for (int pass = 0; pass < 2; ++pass) {
    const os::ProcessResult result = cache.run_ok(stack, {program, "outlive", "run", ""});
    CHECK_THAT(result.output, contains("unclean children: 0"));
    CHECK_THAT(result.output, contains("result: 50"));
    CHECK_THAT(result.errors, !contains("Sanitizer"));
  }
  CHECK(cache.stats().builds == 1);
  CHECK(cache.stats().hits == 1);
  CHECK(cache.litter().empty());
}

} // namespace syclcache::test
