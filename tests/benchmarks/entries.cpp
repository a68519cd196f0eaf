// Usage: benchmark_entries ROOT COUNT SIZE
// Fills a cache with sound entries whose binaries have SIZE bytes and pack to about a half.
#include "os/text.hpp"
#include "sample_entries.hpp"

#include <cstdio>

int main(int argc, char** argv) {
  const auto count = argc == 4 ? syclcache::parse_unsigned(argv[2]) : std::nullopt;
  const auto size = argc == 4 ? syclcache::parse_unsigned(argv[3]) : std::nullopt;
  if (!count || !size) {
    std::fputs("Usage: benchmark_entries ROOT COUNT SIZE\n", stderr);
    return 2;
  }
  try {
    syclcache::benchmark::fill_with_samples(argv[1], *count, *size);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "benchmark_entries: %s\n", error.what());
    return 1;
  }
}
