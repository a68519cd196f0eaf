// The table of quirks, also for drivers that the system tests do not have.
#include "intel/quirks.hpp"
#include "support/catch.hpp"

using namespace syclcache;

TEST_CASE("an OpenCL driver is recognised by its platform before its device's vendor") {
  CHECK(opencl_quirks("Intel(R) OpenCL Graphics", "Intel", true).family == DriverFamily::IntelGpu);
  CHECK(opencl_quirks("Intel(R) OpenCL", "Intel", false).family == DriverFamily::IntelCpu);
  CHECK(opencl_quirks("Portable Computing Language", "NVIDIA", true).family == DriverFamily::Pocl);
  CHECK_FALSE(opencl_quirks("rusticl", "NVIDIA", true).why_uncacheable.empty());
  CHECK(opencl_quirks("NVIDIA CUDA", "NVIDIA Corporation", true).cache_switch.variable ==
        "CUDA_CACHE_DISABLE");
  CHECK(&opencl_quirks("Acme", "Acme", true) == &unknown_driver_quirks);
}
