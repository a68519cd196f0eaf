// library_functions [--build-only]: runs kernels that call DPC++'s device libraries, and prints
// "result N" for each. It is linked so that the runtime has to add those libraries.
#undef NDEBUG
#include "harness.hpp"

#include <cassert>
#include <cmath>

struct Asserting : Output {
  void operator()(sycl::nd_item<1> item) const {
    assert(index_of(item) < Harness::work_items);
    out[index_of(item)] = index_of(item) + 1;
  }
};

/// It needs two of the runtime's libraries, and one that the program carries.
struct Rounding : Output {
  float far = 100;

  void operator()(sycl::nd_item<1> item) const {
    assert(far > 0);
    const float one = sycl::ext::oneapi::bfloat16(std::erf(far));
    out[index_of(item)] = index_of(item) + 1 + static_cast<std::uint32_t>(one);
  }
};

int main(int argc, char** argv) {
  return Harness::main(argc, argv, [](Harness& harness, const std::vector<std::string>&) {
    harness.run(Asserting());
    harness.run(Rounding());
  });
}
