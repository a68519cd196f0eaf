// demanding --build-only: builds those of its kernels that the device can run. Each of them changes
// the options, the requirements or the link that DPC++ gives its image.
#include "device_library.hpp"
#include "harness.hpp"

#include <sycl/ext/intel/esimd.hpp>
#include <sycl/ext/intel/experimental/grf_size_properties.hpp>

namespace experimental = sycl::ext::oneapi::experimental;

struct Explicit : Output {
  void operator()(sycl::nd_item<1> item) const SYCL_ESIMD_KERNEL {
    sycl::ext::intel::esimd::simd<std::uint32_t, 8>(0, 1).copy_to(out + 8 * item.get_global_id(0));
  }
};

struct Precise : Output {
  double factor = 1;

  void operator()(sycl::nd_item<1> item) const {
    out[index_of(item)] = static_cast<std::uint32_t>(factor * index_of(item));
  }
};

struct Narrow : Output {
  [[sycl::reqd_sub_group_size(8)]] void operator()(sycl::nd_item<1> item) const {
    out[index_of(item)] = index_of(item);
  }
};

struct Roomy : Output {
  void operator()(sycl::nd_item<1> item) const { out[index_of(item)] = index_of(item) + 1; }

  auto get(experimental::properties_tag) const {
    return experimental::properties{sycl::ext::intel::experimental::grf_size<256>};
  }
};

/// It is linked with two other images.
struct Importing : Output {
  float value = 1001;

  void operator()(sycl::nd_item<1> item) const {
    const float rounded = sycl::ext::oneapi::bfloat16(value);
    out[index_of(item)] = add_in_library(static_cast<std::uint32_t>(rounded));
  }
};

template <typename... Kernels>
void build_compatible(Harness& harness) {
  const sycl::device device = harness.queue().get_device();
  ((sycl::is_compatible<Kernels>(device) ? harness.run(Kernels()) : void()), ...);
}

int main(int argc, char** argv) {
  return Harness::main(argc, argv, [](Harness& harness, auto&) {
    build_compatible<Explicit, Precise, Narrow, Roomy, Importing>(harness);
  });
}
