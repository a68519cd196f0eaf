// Damaged entries, under a real program on a real driver.
#include "os/bytes.hpp"
#include "store/entry.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/random.hpp"

namespace syclcache::test {
namespace {

enum class Section { Header, Key, Details, Binary, Inputs };

/// Changes one byte in that section of the entry: one of its bits, or several.
void flip_in(const std::string& path, Section section, Random& random) {
  std::string bytes = read_file(path);
  const auto header = ByteReader(bytes).read<EntryHeader>();
  const std::uint64_t starts[] = {0,
                                  sizeof header,
                                  header.details_offset(),
                                  header.binary_offset(),
                                  header.inputs_offset(),
                                  bytes.size()};
  const auto index = static_cast<std::size_t>(section);
  char& byte = bytes.at(starts[index] + random.below(starts[index + 1] - starts[index]));
  byte =
      static_cast<char>(byte ^ (random.one_in(2) ? 1U << random.below(8) : 1 + random.below(255)));
  write_file(path, bytes);
}

} // namespace

TEST_CASE("a damaged entry costs one rebuild and then hits again") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const Arguments program = client({write_kernel(cache.scratch, 3)});
  cache.run_ok(stack, program);
  const std::string path = cache.entries().at(0).path;
  const std::string whole = read_file(path);

  std::vector<std::string> damaged = {whole.substr(0, 0), whole.substr(0, 1), whole.substr(0, 40),
                                      whole.substr(0, whole.size() / 2),
                                      std::string(whole.size(), '\0')};
  // Wherever the header keeps its lengths, one of these makes each of them 2^62.
  for (std::size_t offset = 8; offset < 64; offset += 8) {
    damaged.push_back(std::string(whole).replace(offset, 8, "\0\0\0\0\0\0\0\x40", 8));
  }

  std::int64_t rebuilds = 0;
  for (const std::string& bytes : damaged) {
    CAPTURE(rebuilds);
    write_file(path, bytes);
    CHECK(cache.cli("verify").status == 1);
    CHECK(cache.run_ok(stack, program).output == result_line(3));
    CHECK(cache.run_ok(stack, program).output == result_line(3));
    ++rebuilds;
    const Stats stats = cache.stats();
    CHECK(stats.corrupt == rebuilds);
    CHECK(stats.builds == 1 + rebuilds);
    CHECK(stats.hits == rebuilds);
    CHECK(cache.cli("verify").status == 0);
  }
}

TEST_CASE("300 flipped bytes under a SYCL program are all found, and its results stay right",
          "[long]") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const auto run_and_check_results = [&] {
    REQUIRE_THAT(cache.run_ok(stack, many_kernels(100)).output, contains("100 kernels correct"));
  };
  run_and_check_results();
  const std::vector<ListedEntry> entries = cache.entries();
  REQUIRE(entries.size() == 100);

  Random random;
  // Half of them go where they would reach the driver.
  constexpr Section read_by_a_hit[] = {Section::Header, Section::Key,    Section::Details,
                                       Section::Binary, Section::Binary, Section::Binary};
  std::int64_t flips = 0;
  while (flips < (is_long_mode() ? 2000 : 300)) {
    for (const ListedEntry& entry : entries) {
      flip_in(entry.path, read_by_a_hit[flips++ % std::ssize(read_by_a_hit)], random);
    }
    run_and_check_results();
    const Stats stats = cache.stats();
    REQUIRE(stats.corrupt == flips);
    REQUIRE(stats.hits == 0);
    REQUIRE(stats.rejected == 0);
    REQUIRE(cache.cli("verify").status == 0);
  }

  // A hit does not read the recorded inputs, so there it takes `verify` to find a flip.
  for (const ListedEntry& entry : entries) {
    flip_in(entry.path, Section::Inputs, random);
  }
  run_and_check_results();
  CHECK(cache.stats().hits == 100);
  CHECK_THAT(cache.cli("verify").output, contains("100 damaged"));
}

} // namespace syclcache::test
