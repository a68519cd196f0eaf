// Usage: benchmark_entries ROOT COUNT SIZE
// Fills a cache with sound entries whose binaries have SIZE bytes and pack to about a half.
#include "key/key.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/store.hpp"

#include <cstdio>
#include <random>

namespace syclcache {
namespace {

std::string binary_of(std::uint64_t size, std::uint64_t seed) {
  constexpr std::uint64_t low_half_of_each_byte = 0x0f0f0f0f0f0f0f0f;
  std::mt19937_64 numbers(seed);
  std::string binary;
  while (binary.size() < size) {
    binary += bytes_of(numbers() & low_half_of_each_byte);
  }
  binary.resize(size);
  return binary;
}

void fill(const std::string& root, std::uint64_t count, std::uint64_t size) {
  const Tree tree = Tree::open_or_create(root);
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::string kernel = concat("kernel_", index);
    const Key key = make_key({.image = Image::owning(ImageFormat::Source, kernel)},
                             DeviceIdentity{.name = "Benchmark", .driver_version = "1.0"});
    const EntryDetails details{os::now(), std::chrono::seconds(1), {kernel}};
    publish(tree, key.digest(), encode_entry(key, details, binary_of(size, index), kernel),
            Existing::Keep, 0);
  }
}

} // namespace
} // namespace syclcache

int main(int argc, char** argv) {
  const auto count = argc == 4 ? syclcache::parse_unsigned(argv[2]) : std::nullopt;
  const auto size = argc == 4 ? syclcache::parse_unsigned(argv[3]) : std::nullopt;
  if (!count || !size) {
    std::fputs("Usage: benchmark_entries ROOT COUNT SIZE\n", stderr);
    return 2;
  }
  try {
    syclcache::fill(argv[1], *count, *size);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "benchmark_entries: %s\n", error.what());
    return 1;
  }
}
