// Writes that fail, under a real program on a real driver.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"

#include <csignal>

namespace syclcache::test {
namespace {

constexpr std::size_t large = std::size_t{128} * 1024;

} // namespace

TEST_CASE("a disk that fills during a write does no harm and keeps no partial entry") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  cache.variables["SYCLCACHE_LOG"] = "warning";
  // The smallest is full before the lease is written, the largest in the middle of the entry.
  const int disk_size = GENERATE(4096, 8192, 12288, 16384, 65536);
  CAPTURE(disk_size);

  // The small disk exists only under bwrap, so what it holds at the end is copied out.
  const std::string disk = cache.scratch.folder("disk");
  const std::string copy = cache.root;
  cache.root = disk + "/cache";
  const os::Command command =
      launched_by({"sh", "-c", R"("$@" && cp -a disk/cache cache)", "sh"},
                  cache.run_command(stack, client({write_kernel(cache.scratch, 3, large)})));
  const os::ProcessResult result =
      run_ok(with_mounts({"--size", concat(disk_size), "--tmpfs", disk}, command));
  cache.root = copy;

  CHECK(result.output == result_line(3));
  CHECK_THAT(result.errors, contains("No space left on device"));
  CHECK(cache.entries().empty());
  CHECK(cache.litter().empty());
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE("a file size limit below the entry's size does not kill the program") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  cache.variables["SYCLCACHE_LOG"] = "warning";
  const Arguments program = client({write_kernel(cache.scratch, 3, large)});

  const os::ProcessResult result = run_ok(
      launched_by({"prlimit", concat("--fsize=", large / 2)}, cache.run_command(stack, program)));

  CHECK(result.output == result_line(3));
  CHECK_THAT(result.errors, contains("File too large"));
  CHECK(cache.entries().empty());
  CHECK(cache.litter().empty());
}

TEST_CASE("a writer that is killed at any step leaves nothing that is served or stays") {
  const Stack stack = Stack::intel_cpu();
  const std::string call = GENERATE("mkdirat", "pwrite64", "linkat", "unlinkat");

  int kills = 0;
  for (;; ++kills) {
    CAPTURE(call, kills);
    const Cache cache;
    const Arguments program = client({write_kernel(cache.scratch, 3)});
    const os::ProcessResult victim = run(launched_by(
        strace({"-o", "/dev/null", "-e", concat("inject=", call, ":signal=KILL:when=", kills + 1)}),
        cache.run_command(stack, program)));
    if (victim.signal != SIGKILL) {
      expect_success(victim);
      break;
    }

    CHECK(cache.run_ok(stack, program).output == result_line(3));
    CHECK(cache.stats().corrupt == 0);
    CHECK(cache.cli("prune").status == 0);
    CHECK(cache.litter().empty());
    CHECK(cache.entries().size() == 1);
    CHECK(cache.cli("verify").status == 0);
  }
  CAPTURE(call);
  CHECK(kills > 0);
}

TEST_CASE("an entry larger than the whole limit is reported and evicts nothing") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "100K"}, {"SYCLCACHE_LOG", "warning"}};
  const Arguments small = client({write_kernel(cache.scratch, 1), write_kernel(cache.scratch, 2)});
  cache.run_ok(stack, small);
  REQUIRE(cache.entries().size() == 2);

  const os::ProcessResult result =
      cache.run_ok(stack, client({write_kernel(cache.scratch, 3, large)}));
  CHECK(result.output == result_line(3));
  CHECK_THAT(result.errors, contains("syclcache limit"));

  cache.run_ok(stack, small);
  const Stats stats = cache.stats();
  CHECK(stats.stores == 2);
  CHECK(stats.evictions == 0);
  CHECK(stats.hits == 2);
  CHECK(cache.entries().size() == 2);
}

} // namespace syclcache::test
