// Runs every target on its corpus and on blind mutations of it. It needs no libFuzzer, so it keeps
// the targets working, and mended bugs mended, in every build.
#include "fuzz/harness/target.hpp"
#include "os/bytes.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"
#include "support/paths.hpp"
#include "support/random.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace syclcache::fuzz {
namespace {

constexpr std::size_t max_seed_size = 1 << 20;

std::vector<std::string> read_corpus(std::string_view target) {
  const auto folder =
      os::Directory::open(concat(test::paths::source_dir, "/tests/fuzz/corpus/", target));
  std::vector<std::string> seeds = folder ? folder->names() : std::vector<std::string>();
  expect(!seeds.empty(), "every target has a corpus");
  std::ranges::sort(seeds);
  for (std::string& seed : seeds) {
    seed = os::read_file(folder->path_of(seed), max_seed_size).value();
  }
  return seeds;
}

void mutate(std::string& input, std::string_view other, test::Random& random) {
  constexpr std::array<std::uint64_t, 6> extremes{0,          1,         INT32_MAX,
                                                  UINT32_MAX, INT64_MAX, UINT64_MAX};
  const std::size_t place = random.below(input.size() + 1);
  const std::size_t width = std::size_t{1} << random.below(4);
  switch (random.below(5)) {
  case 0:
    input.replace(place, 1, random.bytes(1));
    break;
  case 1:
    input.replace(place / width * width, width, bytes_of(random.pick(extremes)).substr(0, width));
    break;
  case 2:
    input.erase(place, random.size(input.size()));
    break;
  case 3:
    input.insert(place, other.substr(random.below(other.size() + 1)).substr(0, random.size(64)));
    break;
  default:
    if (place < input.size()) {
      input[place] = static_cast<char>(input[place] ^ (1 << random.below(8)));
    }
  }
}

void replay(const FuzzTarget& target, const os::Directory& folder) {
  const std::vector<std::string> seeds = read_corpus(target.name);
  const std::string name = concat("last-input-of-", target.name);
  std::printf("%s: %zu seeds. A failure leaves its input in %s\n", std::string(target.name).c_str(),
              seeds.size(), folder.path_of(name).c_str());
  std::fflush(stdout);
  const auto run = [&](std::string_view input) {
    folder.try_remove_file(name);
    folder.create_file(name, 0666).value().write_at(input, 0);
    // A copy with nothing behind it, so that ASan sees a read past its end.
    target.run(Buffer(input).view());
  };
  std::ranges::for_each(seeds, run);
  test::Random random;
  for (int left = test::is_long_mode() ? 20'000 : 400; left > 0; --left) {
    std::string input = random.pick(seeds);
    do {
      mutate(input, random.pick(seeds), random);
    } while (random.one_in(2));
    run(input);
  }
  folder.try_remove_file(name);
}

} // namespace
} // namespace syclcache::fuzz

int main() try {
  using namespace syclcache;
  const auto folder = os::Directory::open(concat(test::paths::build_dir, "/tests/fuzz")).value();
  for (const fuzz::FuzzTarget& target : fuzz::FuzzTarget::all()) {
    fuzz::replay(target, folder);
  }
} catch (const std::exception& error) {
  std::printf("An exception that no parser documents: %s\n", error.what());
  return 1;
}
