// An unmodified DPC++ program under `syclcache run`.
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"

namespace syclcache::test {

TEST_CASE("a SYCL program of 100 kernels builds nothing on its second run") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;

  CHECK_THAT(cache.run_ok(stack, many_kernels(100)).output, contains("100 kernels correct"));
  CHECK(cache.stats().builds == 100);
  CHECK(cache.entries().size() == 100);

  CHECK_THAT(cache.run_ok(stack, many_kernels(100)).output, contains("100 kernels correct"));
  const Stats stats = cache.stats();
  CHECK(stats.builds == 100);
  CHECK(stats.hits == 100);
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE("16 copies of a SYCL program on an empty cache build each image once") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;

  const std::vector copies(16, cache.run_command(stack, many_kernels(100)));
  for (const os::ProcessResult& result : run_together(copies)) {
    CHECK_THAT(expect_success(result).output, contains("100 kernels correct"));
  }

  const Stats stats = cache.stats();
  CHECK(stats.builds == 100);
  CHECK(stats.stores == 100);
  CHECK(stats.hits == 1500);
  CHECK(cache.entries().size() == 100);
  CHECK(cache.litter().empty());
}

TEST_CASE("a flipped byte fails verify and never reaches a SYCL program") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  cache.run_ok(stack, many_kernels(100));
  const std::vector<ListedEntry> entries = cache.entries();
  REQUIRE(entries.size() == 100);

  // Each entry is damaged at another place, from its first byte to its last.
  const auto flip = [&entries](std::size_t index) {
    flip_byte(entries[index].path, (entries[index].size - 1) * index / (entries.size() - 1));
  };
  for (std::size_t index = 0; index < entries.size(); ++index) {
    CAPTURE(index);
    flip(index);
    CHECK(cache.cli("verify").status == 1);
    flip(index);
  }
  REQUIRE(cache.cli("verify").status == 0);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    flip(index);
  }

  // A hit does not read the recorded inputs at the end of an entry, so damage there costs nothing.
  CHECK_THAT(cache.run_ok(stack, many_kernels(100)).output, contains("100 kernels correct"));
  const Stats damaged = cache.stats();
  CHECK(damaged.corrupt > 50);
  CHECK(damaged.builds == 100 + damaged.corrupt);
  CHECK(damaged.hits == 100 - damaged.corrupt);

  cache.run_ok(stack, many_kernels(100));
  CHECK(cache.stats().builds == damaged.builds);
}

} // namespace syclcache::test
