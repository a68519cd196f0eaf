// Unmodified DPC++ programs, each of which reaches the OpenCL driver by another sequence of calls.
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"

#include <csignal>

namespace syclcache::test {
namespace {

Arguments feature(Arguments arguments) {
  arguments.insert(arguments.begin(), test_program("features"));
  return arguments;
}

void check_run(const Cache& cache, const Arguments& program, const std::string& output,
               const std::string& verdict) {
  const Observation seen = observe(cache, Stack::intel_cpu(), program);
  CAPTURE(program, seen.result);
  CHECK_THAT(seen.result.output, contains(output));
  CHECK(seen.verdict() == verdict);
}

void check_bare_cold_and_warm(const Cache& cache, const Arguments& program,
                              const std::string& output) {
  CHECK_THAT(expect_success(run_bare(Stack::intel_cpu(), program)).output, contains(output));
  check_run(cache, program, output, "stored");
  check_run(cache, program, output, "hit");
}

void check_holds_only_links(const Cache& cache) {
  for (const ListedEntry& entry : cache.entries()) {
    // Each input of a link has an entry for its compile.
    CHECK(field_of_key(cache, entry.key, "operation") != "build");
  }
}

} // namespace

TEST_CASE("bfloat16, which links an image without kernels, links nothing when warm") {
  const Cache cache;
  check_bare_cold_and_warm(cache, feature({"bfloat16"}), result_line(1000));
  check_holds_only_links(cache);
}

TEST_CASE("sycl::build has an entry for each set of specialization constants") {
  const Cache cache;
  check_bare_cold_and_warm(cache, feature({"constants", "7", "2"}), result_line(207));
  check_run(cache, feature({"constants", "8", "2"}), result_line(208), "stored");
  check_run(cache, feature({"constants", "7", "3"}), result_line(307), "stored");
  check_run(cache, feature({"constants"}), result_line(105), "stored");

  check_run(cache, feature({"constants", "8", "2"}), result_line(208), "hit");
  check_run(cache, feature({"constants", "7", "3"}), result_line(307), "hit");
  CHECK(cache.entries().size() == 4);
}

TEST_CASE("a specialization constant set to its default shares the entry of one not set") {
  const Cache cache;
  check_run(cache, feature({"constants"}), result_line(105), "stored");
  check_run(cache, feature({"constants", "5"}), result_line(105), "hit");
  check_run(cache, feature({"constants", "5", "1"}), result_line(105), "hit");
}

TEST_CASE("sycl::compile and sycl::link build nothing when warm") {
  const Cache cache;
  check_bare_cold_and_warm(cache, feature({"link"}), result_line(11) + result_line(22));
  check_holds_only_links(cache);
}

TEST_CASE("a device_global can be written and read after a hit") {
  const std::string kind = GENERATE("global", "image-global");
  const Cache cache;
  check_bare_cold_and_warm(cache, feature({kind, "3"}), result_line(3) + result_line(4));
  // The value that the first run wrote is no part of the entry.
  check_run(cache, feature({kind, "50"}), result_line(50) + result_line(51), "hit");
}

TEST_CASE("an assert that holds is silent after a hit") {
  check_bare_cold_and_warm(Cache(), feature({"assert", "64"}), result_line(64));
}

TEST_CASE("an assert that fails ends the program in the same way after a hit") {
  const Stack stack = Stack::intel_cpu();
  const Arguments program = feature({"assert", "63"});
  const os::ProcessResult bare = run_bare(stack, program);
  REQUIRE(bare.signal == SIGABRT);
  REQUIRE_THAT(bare.errors, contains("Assertion `index_of(item) < limit` failed"));

  // A program that aborts cannot save its count of hits, so the mode proves the second one.
  Cache cache;
  for (const char* mode : {"on", "require-hit"}) {
    CAPTURE(mode);
    cache.variables["SYCLCACHE_MODE"] = mode;
    const os::ProcessResult result = run(cache.run_command(stack, program));
    CHECK(result.signal == SIGABRT);
    CHECK(result.output == bare.output);
    CHECK(result.errors == bare.errors);
    CHECK(cache.entries().size() == 1);
  }
}

TEST_CASE("a device function in a shared library is linked again only if the library changes") {
  const Cache cache;
  const Arguments program = {cache.scratch / "library_user"};
  const auto install = [&cache](const char* name, const char* as) {
    run_ok(clean_command(cache.scratch, {"cp", test_program(name), as}));
  };
  install("library_user", "library_user");
  install("libdevice_library.so", "libdevice_library.so");
  check_bare_cold_and_warm(cache, program, result_line(30));
  check_holds_only_links(cache);

  install("libdevice_library_next.so", "libdevice_library.so");
  // The compile of the program's own image is a hit, and that of the library's is new, as the link
  // is.
  const Observation changed = observe(cache, Stack::intel_cpu(), program);
  CHECK_THAT(changed.result.output, contains(result_line(40)));
  CHECK(changed.added.stores == 2);
  check_run(cache, program, result_line(40), "hit");
}

TEST_CASE("each SYCL feature builds nothing when warm on a GPU's OpenCL driver") {
  const Stack stack = Stack::sid_gpu(GENERATE("pvc", "dg2"));
  const Cache cache;
  for (Arguments program :
       {feature({"bfloat16"}), feature({"constants"}), feature({"constants", "7", "2"}),
        feature({"link"}), feature({"global", "1"}), feature({"image-global", "1"}),
        feature({"assert", "64"}), Arguments{test_program("library_user")}}) {
    program.emplace_back("--build-only");
    CAPTURE(program);
    for (const char* verdict : {"stored", "hit"}) {
      const Observation seen = observe(cache, stack, program);
      CHECK_THAT(seen.result.output, contains("built in"));
      CHECK(seen.verdict() == verdict);
    }
  }
}

} // namespace syclcache::test
