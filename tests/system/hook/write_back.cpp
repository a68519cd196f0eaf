// On PoCL another process gets the binary, since that compiles kernels which the program never
// launches.
#include "os/text.hpp"
#include "store/write_back_queue.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"

#include <algorithm>
#include <filesystem>
#include <list>

#include <sched.h>

namespace syclcache::test {
namespace {

/// Beside `compute`, it has a kernel with this body.
std::string write_two_kernels(const Scratch& scratch, const std::string& before,
                              const std::string& body) {
  return scratch.write("two.cl", concat(read_file(write_kernel(scratch, 3)), before,
                                        "\nkernel void unused(global int* out) { ", body, " }\n"));
}

/// While it lives, helpers wait in the cache's queue, since all turns are taken.
class TakenTurns {
public:
  explicit TakenTurns(const Cache& cache) {
    cpu_set_t cores;
    REQUIRE(::sched_getaffinity(0, sizeof cores, &cores) == 0);
    const Tree tree = Tree::open_or_create(cache.root);
    for (int turn = 0; turn < std::clamp(CPU_COUNT(&cores) / 2, 1, 4); ++turn) {
      wait_for_turn(
          places_.emplace_back(join_write_back_queue(tree, Digest::of(concat(turn))).value()));
    }
  }

private:
  std::list<os::File> places_;
};

} // namespace

TEST_CASE("the program compiles only the kernels that it launches, and the entry has them all") {
  Cache cache;
  const Stack stack = GENERATE(&Stack::pocl, &Stack::current_pocl)();
  const Arguments program = client({write_two_kernels(cache.scratch, "", "*out = 1;")});
  cache.variables["POCL_CACHE_DIR"] = cache.scratch / "programs-own";
  // It limits the wait for others, and not the helper.
  cache.variables["SYCLCACHE_LEASE_WAIT"] = "0";
  const Observation cold = observe(cache, stack, program);
  CHECK(cold.verdict() == "stored");
  CHECK(cold.added.builds == 1);
  const Arguments compiled = files_under(cache.scratch / "programs-own");
  const auto has = [&compiled](const char* file) {
    return std::ranges::any_of(compiled,
                               [file](const std::string& name) { return name.ends_with(file); });
  };
  CHECK(has("/compute.so"));
  CHECK_FALSE(has("/unused.so"));

  const Json entry = cache.json("list")["entries"].items().at(0);
  CHECK(entry["kernels"].items().size() == 2);
  CHECK(cache.json("explain")["misses"].items().at(0)["outcome"].text() == "stored");
  const Observation warm = observe(cache, stack, program);
  CHECK(warm.verdict() == "hit");
  CHECK(warm.result.output == result_line(3));
}

TEST_CASE("a kernel that brings PoCL down costs one entry, once, and explain tells of it") {
  const Cache cache;
  const std::string source =
      write_two_kernels(cache.scratch, "int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }",
                        "*out = f(out[1]);");
  // The limit is inherited, and ends a compile that never would.
  const Arguments program = launched_by({"prlimit", "--cpu=8:20"}, {client({source})}).arguments;
  CHECK(cache.run_ok(Stack::pocl(), program).output == result_line(3));
  const auto latest = [&cache] { return cache.json("explain")["misses"].items().at(0); };
  CHECK_THAT(latest()["why_not_stored"].text(),
             contains("when another process asked for the binary"));

  os::Command again = cache.run_command(Stack::pocl(), program);
  again.environment["SYCLCACHE_LOG"] = "info";
  const os::ProcessResult second = run_ok(again);
  CHECK(second.output == result_line(3));
  CHECK(second.errors.find("handed over") == std::string::npos);
  CHECK(latest()["cause"].text() == "not_stored_before");
  CHECK(cache.entries().empty());
  CHECK(observe(cache, Stack::pocl(), client({write_kernel(cache.scratch, 1)})).verdict() ==
        "stored");
}

TEST_CASE("the process that stores is no child of the program, and holds none of its pipes") {
  const Cache cache;
  const std::string trace = cache.scratch / "trace";
  // Without a launch PoCL starts no linker. The pipe ends when its last writer has gone.
  Arguments program = {"sh", "-c", "\"$@\" 7>&1 | cat", "-"};
  for (const Arguments& more :
       {strace({"-e", "trace=none", "-o", trace}),
        client({"--build-only", write_two_kernels(cache.scratch, "", "*out = 1;")})}) {
    program.insert(program.end(), more.begin(), more.end());
  }
  {
    const TakenTurns taken(cache);
    CHECK(run_ok(cache.run_command(Stack::pocl(), program)).output == "built\n");
  }
  CHECK(read_file(trace).find("SIGCHLD") == std::string::npos);
  CHECK(cache.entries().size() == 1);
}

TEST_CASE("an entry is stored although the program has removed its headers") {
  const Cache cache;
  const std::string source = cache.scratch.write(
      "kernel.cl", "#include <value.h>\nkernel void compute(global uint* out) {\n"
                   "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n");
  const Arguments program = client({"--options", "-I made", source});
  cache.scratch.write("made/value.h", "#define VALUE 5\n");
  {
    const TakenTurns taken(cache);
    run_ok(cache.run_command(Stack::pocl(), program));
    std::filesystem::remove_all(cache.scratch / "made");
  }
  cache.wait_for_entries();
  cache.scratch.write("made/value.h", "#define VALUE 5\n");
  const Observation seen = observe(cache, Stack::pocl(), program);
  CHECK(seen.verdict() == "hit");
  CHECK(seen.result.output == result_line(5));
}

TEST_CASE("an entry is stored although the program's working folder has been removed") {
  const Cache cache;
  os::Command command =
      cache.run_command(Stack::pocl(), client({"--build-only", write_kernel(cache.scratch, 1)}));
  command.working_directory = cache.scratch.folder("job");
  {
    const TakenTurns taken(cache);
    run_ok(command);
    std::filesystem::remove_all(command.working_directory);
  }
  CHECK(cache.entries().size() == 1);
}

TEST_CASE("require-hit and run --wait wait for an entry that is on its way") {
  const Cache cache;
  const Arguments program = client({"--build-only", write_kernel(cache.scratch, 1)});
  run_ok(cache.run_command(Stack::pocl(), program));
  os::Command strict = cache.run_command(Stack::pocl(), program);
  strict.environment["SYCLCACHE_MODE"] = "require-hit";
  CHECK(run(strict).succeeded());

  Arguments arguments = client({"--build-only", write_kernel(cache.scratch, 2)});
  arguments.insert(arguments.begin(), {"--wait", "--"});
  run_ok(Stack::pocl().wrap(cache.command("run", arguments)));
  CHECK(wait_for_write_backs(cache.root, {}));
  CHECK(cache.entries().size() == 2);
}

} // namespace syclcache::test
