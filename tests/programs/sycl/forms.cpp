// forms [--build-only [--bundles]]: runs three kernels that take a GPU compiler as long as real
// ones do, and prints "result N" for each. It is linked in every form that DPC++ has.
#include "harness.hpp"

#include <array>
#include <bit>

template <std::uint32_t seed>
struct Stir : Output {
  /// The compiler cannot know that it is zero, so it has to keep the work.
  std::uint32_t spread = 0;

  void operator()(sycl::nd_item<1> item) const {
    std::array<std::uint32_t, 16> state{seed, index_of(item) * spread, spread};
#pragma unroll
    for (std::uint32_t step = 0; step < 600; ++step) {
      std::uint32_t& word = state[step % 16];
      word = std::rotl(word + state[(step + 5) % 16] + step, 7 + seed) ^ state[(step + 11) % 16];
    }
    std::uint32_t sum = 0;
#pragma unroll
    for (const std::uint32_t word : state) {
      sum += word;
    }
#ifdef WITH_BFLOAT16
    sum = static_cast<std::uint32_t>(sycl::ext::oneapi::bfloat16(static_cast<float>(sum >> 16)));
#endif
    out[index_of(item)] = index_of(item) + sum;
  }
};

namespace {

template <typename Kernel>
void use(Harness& harness, bool bundles) {
  if (harness.build_only() && !bundles) {
    harness.build_by_launch(Kernel());
  } else {
    harness.run(Kernel());
  }
}

} // namespace

int main(int argc, char** argv) {
  return Harness::main(argc, argv, [](Harness& harness, const std::vector<std::string>& arguments) {
    const bool bundles = arguments == std::vector<std::string>{"--bundles"};
    use<Stir<1>>(harness, bundles);
    use<Stir<2>>(harness, bundles);
    use<Stir<3>>(harness, bundles);
  });
}
