// An ordinary OpenCL program: it builds xtea.cl, runs it, and checks the results on the host.
#include "example/session.hpp"

#include <chrono>
#include <cstdio>
#include <stdexcept>

namespace {

/// Enough unrolled code to keep a compiler busy for a second or two.
constexpr int cycles = 256;
constexpr std::uint32_t work_items = 4096;

std::uint32_t xtea_random(std::uint32_t left) {
  constexpr std::uint32_t key[] = {2, 3, 5, 7};
  std::uint32_t right = 0;
  std::uint32_t sum = 0;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    left += (((right << 4) ^ (right >> 5)) + right) ^ (sum + key[sum & 3]);
    sum += 0x9e3779b9;
    right += (((left << 4) ^ (left >> 5)) + left) ^ (sum + key[(sum >> 11) & 3]);
  }
  return left ^ right;
}

void run_example(const char* kernel_file) {
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const example::Session session;

  const auto start = Clock::now();
  const example::Program program = session.load(kernel_file);
  session.build(program, "-DCYCLES=" + std::to_string(cycles));
  const auto built = Clock::now();
  const auto values = session.run(example::create_kernel(program, "xtea_random"), work_items);
  const auto finished = Clock::now();

  for (std::uint32_t item = 0; item < work_items; ++item) {
    if (values[item] != xtea_random(item)) {
      throw std::runtime_error("wrong result for work-item " + std::to_string(item));
    }
  }
  std::printf("%s\nbuild %.0f ms, first launch %.0f ms, %u results correct\n",
              session.device_name().c_str(), Milliseconds(built - start).count(),
              Milliseconds(finished - built).count(), work_items);
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: opencl_example PATH/TO/xtea.cl\n", stderr);
    return 2;
  }
  try {
    run_example(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opencl_example: %s\n", error.what());
    return 1;
  }
}
