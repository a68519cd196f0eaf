#include "cache/growth.hpp"

#include <algorithm>
#include <bit>

namespace syclcache {
namespace {

/// The fixed time of a compile is 15 to 40 ms on Intel's drivers.
constexpr std::chrono::milliseconds usual_fixed_time{30};
/// The fixed times may add this share to the time for the whole image.
constexpr double allowed_overhead = 0.10;
/// Single kernels may use this share of that allowance. The rest is for the parts that follow.
constexpr double share_for_singles = 0.7;
/// A program that has used one kernel in this many is likely to use most of the others. Each part
/// also costs every later run a load.
constexpr std::size_t kernels_per_single = 6;
/// An eighth of the image is the smallest part after single kernels.
constexpr std::size_t max_depth = 3;

} // namespace

void PartGrowth::add_part(std::size_t kernels, os::Duration build_time) {
  // The first part's time may include the compiler's start, so it counts only until there is
  // another.
  if (++parts_ == 2) {
    measured_parts_ = measured_kernels_ = 0;
    measured_time_ = {};
  }
  ++measured_parts_;
  measured_kernels_ += kernels;
  measured_time_ += build_time;
  shortest_time_ = std::min(shortest_time_, build_time);
}

/// Returns into how many parts the image can be cut within the allowance.
double PartGrowth::affordable_parts() const {
  // Even a part of the smallest kernel spends about a fifth of its time on that kernel.
  const os::Duration fixed = std::min<os::Duration>(usual_fixed_time, shortest_time_ / 5 * 4);
  if (fixed <= os::Duration::zero() || measured_kernels_ == 0) {
    return 0;
  }
  // Both times are in units of the fixed time.
  const double for_kernels = (std::chrono::duration<double>(measured_time_) / fixed) -
                             static_cast<double>(measured_parts_);
  const double for_image =
      for_kernels / static_cast<double>(measured_kernels_) * static_cast<double>(kernel_count_);
  return std::clamp(allowed_overhead * for_image, 0.0, static_cast<double>(kernel_count_));
}

std::size_t PartGrowth::next_depth() const {
  // The first few kernels come singly whatever they cost, so that there is something to go by.
  if (parts_ < std::clamp<std::size_t>(kernel_count_ / 16, 1, 4)) {
    return single_kernel;
  }
  const double affordable = affordable_parts();
  if (static_cast<double>(parts_) < affordable * share_for_singles &&
      parts_ * kernels_per_single < kernel_count_) {
    return single_kernel;
  }
  const auto left =
      static_cast<std::size_t>(std::max(affordable - static_cast<double>(parts_), 1.0));
  return std::min<std::size_t>(std::bit_width(left) - 1, max_depth);
}

} // namespace syclcache
