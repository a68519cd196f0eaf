#include "precompile/expense.hpp"

#include "store/layout.hpp"

// The figures fit the sums over 60 images of oneDAL and llama.cpp, from 1.6 to 310 KiB, which ocloc
// 26.27 compiled for PVC.
namespace syclcache {

std::uint64_t cost_of(const BuildRequest& request) {
  // Starting the compiler takes about as long as compiling this much SPIR-V.
  constexpr std::uint64_t start = 8 << 10;
  return start + image_size(request);
}

os::Duration time_to_compile(const PredictedBuild& build) {
  constexpr std::chrono::nanoseconds for_each_byte{8500};
  return build.recorded_time.value_or(for_each_byte *
                                      static_cast<std::int64_t>(cost_of(build.request)));
}

std::uint64_t size_of_entry(const PredictedBuild& build) {
  constexpr std::uint64_t least = 2 << 10;
  return disk_size(least + (image_size(build.request) * 27 / 10));
}

} // namespace syclcache
