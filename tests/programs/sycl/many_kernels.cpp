// many_kernels [COUNT]: runs the first COUNT of 100 different kernels and checks their results.
// many_kernels COUNT CONTEXTS: only builds them, as a simulated GPU can, in each of so many
// contexts.
// It then waits for as long as the file exists that the variable HOLD_FILE names.
#include "../hold.hpp"

#include <sycl/sycl.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#ifndef KERNEL_COUNT
#define KERNEL_COUNT 100
#endif

namespace {

constexpr std::uint32_t kernel_count = KERNEL_COUNT;
constexpr std::uint32_t work_items = 256;

constexpr std::uint32_t scramble(std::uint32_t value, std::uint32_t seed) {
  for (std::uint32_t round = 0; round < 8 + seed % 8; ++round) {
    value = (value ^ (value >> 15)) * 0x2c1b3c6d + seed;
  }
  return value;
}

template <std::uint32_t seed>
void launch(sycl::queue& queue, std::uint32_t* out) {
  // An nd_range, because DPC++ compiles a second, rounded variant of a kernel over a plain range.
  queue.parallel_for(sycl::nd_range<1>(work_items, 16), [out](sycl::nd_item<1> item) {
    const auto index = static_cast<std::uint32_t>(item.get_global_id(0));
    out[index] = scramble(index, seed);
  });
}

template <std::uint32_t... seeds>
constexpr auto launchers_for(std::integer_sequence<std::uint32_t, seeds...>) {
  return std::array{launch<seeds>...};
}

void run_kernels(std::uint32_t count) {
  constexpr auto launchers =
      launchers_for(std::make_integer_sequence<std::uint32_t, kernel_count>());
  sycl::queue queue;
  using Allocator = sycl::usm_allocator<std::uint32_t, sycl::usm::alloc::shared>;
  std::vector<std::uint32_t, Allocator> out(work_items, Allocator(queue));

  const auto start = std::chrono::steady_clock::now();
  for (std::uint32_t seed = 0; seed < count; ++seed) {
    launchers.at(seed)(queue, out.data());
    queue.wait_and_throw();
    for (std::uint32_t index = 0; index < work_items; ++index) {
      if (out[index] != scramble(index, seed)) {
        throw std::runtime_error("wrong result from kernel " + std::to_string(seed));
      }
    }
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("%u kernels correct, kernel phase %.1f ms\n", count, time.count());
}

void build_kernels(std::uint32_t count, std::uint32_t context_count) {
  const sycl::device device;
  const std::vector<sycl::kernel_id> ids = sycl::get_kernel_ids();
  std::vector<sycl::context> contexts;
  contexts.reserve(context_count);
  while (contexts.size() < context_count) {
    contexts.emplace_back(device);
  }

  const auto start = std::chrono::steady_clock::now();
  for (const sycl::context& context : contexts) {
    for (std::uint32_t index = 0; index < count; ++index) {
      sycl::get_kernel_bundle<sycl::bundle_state::executable>(context, {ids.at(index)})
          .get_kernel(ids[index]);
    }
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("built in %.3f ms\n", time.count());
}

} // namespace

int main(int argc, char** argv) {
  try {
    if (argc > 2) {
      build_kernels(std::stoi(argv[1]), std::stoi(argv[2]));
    } else {
      run_kernels(argc > 1 ? std::stoi(argv[1]) : kernel_count);
    }
    hold_while_exists(std::getenv("HOLD_FILE"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "many_kernels: %s\n", error.what());
    return 1;
  }
}
