// library_user [--build-only]: its kernel calls into the libdevice_library.so that lies beside it,
// and prints "result N" for the N that this adds.
#include "device_library.hpp"
#include "harness.hpp"

struct CallLibrary : Output {
  void operator()(sycl::nd_item<1> item) const {
    out[index_of(item)] = add_in_library(index_of(item));
  }
};

int main(int argc, char** argv) {
  return Harness::main(argc, argv, [](Harness& harness, auto&) { harness.run(CallLibrary()); });
}
