// heavy_kernels run|create COUNT [SEED]: takes COUNT of its kernels, in an order that the seed
// decides. `run` launches each and checks its results. `create` only creates it, as a simulated GPU
// can. All KERNEL_COUNT kernels are in one image, and each keeps a compiler busy for about 50 ms.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#ifndef KERNEL_COUNT
#define KERNEL_COUNT 64
#endif

namespace {

constexpr std::uint32_t kernel_count = KERNEL_COUNT;
constexpr std::uint32_t work_items = 64;
constexpr std::uint32_t round_count = 160;

template <std::uint32_t... rounds>
constexpr std::uint32_t scramble(std::uint32_t value, std::uint32_t seed,
                                 std::integer_sequence<std::uint32_t, rounds...> /*all*/) {
  ((value = ((value ^ (value >> (7 + rounds % 11))) * (0x2c1b3c6dU + 2 * rounds)) + seed), ...);
  return value;
}

constexpr std::uint32_t scramble(std::uint32_t value, std::uint32_t seed) {
  return scramble(value, seed, std::make_integer_sequence<std::uint32_t, round_count>());
}

} // namespace

template <std::uint32_t seed>
struct Scramble {
  std::uint32_t* out;

  void operator()(sycl::nd_item<1> item) const {
    const auto index = static_cast<std::uint32_t>(item.get_global_id(0));
    [[clang::always_inline]] out[index] =
        scramble(index, seed, std::make_integer_sequence<std::uint32_t, round_count>());
  }
};

namespace {

struct Kernel {
  sycl::kernel_id (*id)();
  void (*launch)(sycl::queue&, std::uint32_t*);
};

template <std::uint32_t seed>
void launch(sycl::queue& queue, std::uint32_t* out) {
  queue.parallel_for(sycl::nd_range<1>(work_items, 16), Scramble<seed>{out});
}

template <std::uint32_t... seeds>
constexpr auto kernels_for(std::integer_sequence<std::uint32_t, seeds...> /*all*/) {
  return std::array{Kernel{sycl::get_kernel_id<Scramble<seeds>>, launch<seeds>}...};
}

constexpr auto kernels = kernels_for(std::make_integer_sequence<std::uint32_t, kernel_count>());

void use_kernels(bool runs, const std::vector<std::uint32_t>& seeds) {
  const sycl::device device;
  const sycl::context context(device);
  using Allocator = sycl::usm_allocator<std::uint32_t, sycl::usm::alloc::shared>;

  const auto start = std::chrono::steady_clock::now();
  for (const std::uint32_t seed : seeds) {
    const sycl::kernel_id id = kernels.at(seed).id();
    sycl::get_kernel_bundle<sycl::bundle_state::executable>(context, {id}).get_kernel(id);
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("built in %.3f ms\n", time.count());
  if (!runs) {
    return;
  }

  sycl::queue queue(context, device);
  std::vector<std::uint32_t, Allocator> out(work_items, Allocator(queue));
  for (const std::uint32_t seed : seeds) {
    kernels.at(seed).launch(queue, out.data());
    queue.wait_and_throw();
    for (std::uint32_t index = 0; index < work_items; ++index) {
      if (out[index] != scramble(index, seed)) {
        throw std::runtime_error("wrong result from kernel " + std::to_string(seed));
      }
    }
  }
  std::printf("%zu kernels correct\n", seeds.size());
}

} // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    std::vector<std::uint32_t> seeds(kernel_count);
    std::iota(seeds.begin(), seeds.end(), 0);
    std::shuffle(seeds.begin(), seeds.end(),
                 std::mt19937(arguments.size() > 2 ? std::stoul(arguments[2]) : 0));
    seeds.resize(std::min<std::size_t>(std::stoul(arguments.at(1)), kernel_count));
    use_kernels(arguments[0] == "run", seeds);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heavy_kernels: %s\n", error.what());
    return 1;
  }
}
