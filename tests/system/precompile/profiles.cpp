// Profiles: how they are recorded, where they travel, and what `precompile --used` makes of them.
#include "../parts.hpp"
#include "support/client.hpp"
#include "system/helpers.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

/// With no workers, what is built does not depend on the machine's load.
struct RecordingCache : CacheWithHelpers {
  RecordingCache() { variables["SYCLCACHE_AHEAD"] = "0"; }

  std::vector<Json> profiles() const { return json("list", {"--profiles"})["profiles"].items(); }

  Arguments client_of(std::initializer_list<int> values) const {
    Arguments arguments = {"--build-only"};
    for (const int value : values) {
      arguments.push_back(write_kernel(scratch, value));
    }
    return client(arguments);
  }

  Json precompile_on(const Stack& stack, Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--json", "--api", "opencl"});
    return Json(test::run_ok(stack.wrap(command("precompile", arguments))).output);
  }
};

} // namespace

TEST_CASE("a profile holds the hits and misses of runs that missed, and is no entry") {
  const RecordingCache cache;
  const Stack stack = Stack::debian12_gpu("tgllp");
  cache.run_ok(stack, cache.client_of({1, 2}));
  cache.run_ok(stack, cache.client_of({2, 3}));
  // The pool may write the profile once more before it ends, and the sections change that file.
  REQUIRE(cache.helpers_end_within(patience));
  const Json profile = cache.profiles().at(0);
  CHECK(profile["program"].text() == "opencl_client");
  CHECK(profile["builds"].integer() == 3);
  CHECK(profile["kernels"].items().at(0).text() == "compute");
  CHECK_THAT(cache.cli("list", {"--profiles"}).output, contains("opencl_client       3"));
  CHECK(cache.entries().size() == 3);
  CHECK(cache.json("stats")["entries"].integer() == 3);
  CHECK(cache.json("stats")["profiles"].integer() == 1);

  SECTION("the verbs of upkeep do not count it") {
    CHECK(cache.json("verify")["checked"].integer() == 3);
    CHECK(cache.json("clear")["removed"].integer() == 3);
    CHECK(cache.profiles().empty());
  }
  SECTION("a build that outlasts a save still gets its kernels named") {
    const std::string slow = write_slow_kernel(cache.scratch, 9, 10);
    cache.run_ok(stack,
                 client({"--options", "-Dcompute=slow", "--kernel", "slow", "--build-only", slow}));
    wait_until([&] { return cache.profiles().at(0)["kernels"].items().at(0).text() == "slow"; });
  }
  SECTION("warm runs keep it from being pruned") {
    for (const ListedEntry& entry : cache.entries()) {
      make_older(entry.path, 10L * 24 * 3600);
    }
    make_older(profile["path"].text(), 10L * 24 * 3600);
    const bool is_used = GENERATE(false, true);
    if (is_used) {
      cache.run_ok(stack, cache.client_of({1}));
    }
    expect_success(cache.cli("prune", {"--older-than", "7d"}));
    CHECK(cache.profiles().size() == (is_used ? 1 : 0));
  }
  SECTION("a build that fails is left out") {
    const std::string broken = cache.scratch.write("broken.cl", "kernel void");
    CHECK_FALSE(run(cache.run_command(stack, client({"--build-only", broken}))).succeeded());
    CHECK(cache.precompile_on(stack, {"--target", "native", "--used", "opencl_client"})["cached"]
              .integer() == 3);
  }
  SECTION("a damaged one is reported, and replaced by the next miss") {
    flip_byte(profile["path"].text(), profile["size"].integer() - 1);
    CHECK_FALSE(cache.cli("verify").succeeded());
    cache.run_ok(stack, cache.client_of({4}));
    CHECK(cache.cli("verify").succeeded());
    CHECK(cache.profiles().at(0)["builds"].integer() == 1);
  }
}

TEST_CASE("a profile from one GPU reaches another user, and predicts for another GPU") {
  const RecordingCache first;
  RecordingCache second;
  const Arguments program = first.client_of({1, 2, 3});
  first.run_ok(Stack::debian12_gpu("tgllp"), program);
  const Stack stack = Stack::debian12_gpu("dg2");
  const std::string place = first.scratch / "place";
  SECTION("in a read-only store") {
    second.variables["SYCLCACHE_READONLY_DIRS"] = first.root;
  }
  SECTION("in a pack") {
    expect_success(first.cli("export", {place}));
    expect_success(second.cli("import", {place}));
  }
  SECTION("by a remote, on which a later run replaces it") {
    const RecordingCache earlier;
    earlier.run_ok(Stack::debian12_gpu("tgllp"), first.client_of({1}));
    std::filesystem::create_directory(place);
    expect_success(earlier.cli("push", {place}));
    first.run_ok(Stack::debian12_gpu("tgllp"), first.client_of({1, 2, 3, 1, 4}));
    expect_success(first.cli("push", {place}));
    run_ok(stack.wrap(second.command("pull", {"--target", "native", place})));
    CHECK(second.entries().empty());
  }
  second.precompile_on(stack, {"--target", "native", "--used", "opencl_client"});
  CHECK(observe(second, stack, program).verdict() == "hit");
}

TEST_CASE("a child that is made without the fork handlers leaves its parent's journal alone") {
  const RecordingCache cache;
  Arguments program = cache.client_of({1});
  program.emplace_back("--bare-fork");
  CHECK(run(cache.run_command(Stack::debian12_gpu("tgllp"), program)).succeeded());
}

TEST_CASE("a profile does not leave the machine without the inputs") {
  const RecordingCache cache;
  const RecordingCache other;
  cache.run_ok(Stack::debian12_gpu("tgllp"), cache.client_of({1}));
  const std::string place = cache.scratch / "place";
  const bool is_pack = GENERATE(true, false);
  if (!is_pack) {
    std::filesystem::create_directory(place);
  }
  expect_success(cache.cli(is_pack ? "export" : "push", {"--no-inputs", place}));
  expect_success(other.cli(is_pack ? "import" : "pull", {place}));
  CHECK(other.profiles().empty());
}

TEST_CASE("precompile --used builds just the images that a SYCL program has used") {
  const RecordingCache cache;
  const std::string program = cache.scratch / "solver";
  std::filesystem::copy(test_program("many_kernels"), program);
  const Stack stack = Stack::sid_gpu("dg2");
  cache.run_ok(Stack::sid_gpu("pvc"), {program, "3", "1"});
  CHECK(
      cache.precompile_on(stack, {"--target", "native", "--used", program})["compiled"].integer() ==
      3);
  CHECK(observe(cache, stack, {program, "3", "1"}).verdict() == "hit");
}

TEST_CASE("a profile predicts another version of its program by the names of the kernels") {
  const RecordingCache cache;
  const std::string program = cache.scratch / "solver";
  const Stack stack = Stack::intel_cpu();
  std::filesystem::copy(test_program("forms_per_kernel"), program);
  cache.run_ok(stack, {program});
  std::filesystem::remove(program);
  std::filesystem::copy(test_program("forms_unoptimized"), program);
  cache.precompile_on(stack, {"--target", "native", "--used", GENERATE("solver", "./solver")});
  CHECK(observe(cache, stack, {program}).verdict() == "hit");
}

TEST_CASE("a profile names the parts that were used") {
  PartsFixture parts(Host::OldOpenCl);
  parts.cache.variables["SYCLCACHE_AHEAD"] = "0";
  const Arguments program = parts.program("image=plain.spv build kernel=15");
  parts.cache.run_ok(parts.stack(), program);
  const Stack stack = Stack::debian12_gpu("dg1");
  run_ok(stack.wrap(parts.cache.command(
      "precompile", {"--target", "native", "--api", "opencl", "--used", program.front()})));
  CHECK(parts_in(parts.cache) == Arguments{"16 of 24", "16 of 24"});
  CHECK(observe(parts.cache, stack, program).added.builds == 0);
}

TEST_CASE("precompile --used says how a program gets a profile") {
  const Cache cache;
  const os::ProcessResult result =
      cache.cli("precompile", {"--target", "intel_gpu_tgllp", "--used", "./solver"});
  CHECK(result.status == 2);
  CHECK_THAT(result.errors, contains("there is no profile of 'solver'. Run it once"));
}

TEST_CASE("one worker does many builds, each with its own headers and macros") {
  const Stack stack = each_stack_that_runs_kernels();
  const Cache recorded;
  const Cache cache;
  const std::string source = cache.scratch.write(
      "kernel.cl", "#include <value.h>\nkernel void compute(global uint* out) {\n"
                   "  out[get_global_id(0)] = get_global_id(0) + VALUE + MORE;\n}\n");
  const auto program_for = [&](int value) {
    cache.scratch.write("headers/value.h", concat("#define VALUE ", value, '\n'));
    return client(
        {"--options", concat("-I ", cache.scratch / "headers", " -DMORE=", value / 3), source});
  };
  for (const int value : {1, 2, 3}) {
    recorded.run_ok(stack, program_for(value));
  }
  const std::string trace = cache.scratch / "trace";
  run_ok(stack.wrap(
      launched_by(strace({"-f", "--seccomp-bpf", "-o", trace, "-e", "trace=execve"}),
                  cache.command("precompile", {"--target", "native", "--api", "opencl", "-j1",
                                               "--from-cache", "--source-dir", recorded.root}))));
  CHECK(std::ranges::count_if(split(read_file(trace), "\n"), [](const std::string& line) {
          return line.find("\"worker\"]") != std::string::npos;
        }) == 1);
  for (const int value : {1, 2, 3}) {
    const Observation seen = observe(cache, stack, program_for(value));
    CHECK(seen.verdict() == "hit");
    CHECK(seen.result.output == result_line(value + (value / 3)));
  }
}

} // namespace syclcache::test
